<!-- A Unitree Go2, from the masses, lengths and limits that Unitree Robotics publishes. -->
<mujoco model="go2">
  <compiler angle="radian"/>
  <default>
    <geom rgba="0.72 0.75 0.8 1"/>
    <default class="motor"><geom type="cylinder" size="0.046 0.02" zaxis="0 1 0" rgba="0.25 0.27 0.31 1"/></default>
    <default class="thigh"><geom type="box" size="0.017 0.01225 0.055" pos="0 0 -0.1065"/></default>
    <default class="shin"><geom type="capsule" size="0.012" fromto="0 0 -0.005 0.02 0 -0.12" rgba="0.25 0.27 0.31 1"/></default>
    <default class="ankle"><geom type="capsule" size="0.011" fromto="0.02 0 -0.12 0.01 0 -0.19" rgba="0.25 0.27 0.31 1"/></default>
    <default class="foot"><geom size="0.022" pos="-0.002 0 -0.213" rgba="0.1 0.1 0.12 1"/></default>
    <default class="shell">
      <geom contype="0" conaffinity="0" group="2"/>
      <default class="thigh_shell"><geom type="capsule" size="0.019" fromto="0 0 0 0 0 -0.213"/></default>
    </default>
  </default>
  <worldbody>
    <body name="base" pos="0 0 0.33">
      <freejoint/>
      <inertial mass="6.923" pos="0.021189 0 -0.005372" fullinertia="0.0245 0.09824 0.10716 0.00012166 0.0014956 -3.12e-05"/>
      <geom type="box" size="0.1881 0.04675 0.057"/>
      <geom type="cylinder" size="0.05 0.045" pos="0.285 0 0.01"/>
      <geom size="0.047" pos="0.293 0 -0.06" rgba="0.25 0.27 0.31 1"/>
      <geom class="shell" type="capsule" size="0.056" fromto="-0.21 0 0.004 0.27 0 0.004"/>
      <geom class="shell" type="box" size="0.125 0.092 0.05"/>
      <site name="imu" pos="-0.02557 0 0.04232"/>
      <body name="FL_hip" pos="0.1934 0.0465 0">
        <joint name="FL_hip_joint" axis="1 0 0" range="-1.0472 1.0472"/>
        <inertial mass="0.678" pos="-0.0054 0.00194 -0.000105" fullinertia="0.00048 0.000884 0.000596 -3.01e-06 1.11e-06 -1.42e-06"/>
        <geom class="motor" pos="0 0.08 0"/>
        <body name="FL_thigh" pos="0 0.0955 0">
          <joint name="FL_thigh_joint" axis="0 1 0" range="-1.5708 3.4907"/>
          <inertial mass="1.152" pos="-0.00374 -0.0223 -0.0327" fullinertia="0.00584 0.0058 0.00103 8.72e-05 -0.000289 0.000808"/>
          <geom class="thigh"/>
          <geom class="thigh_shell"/>
          <body name="FL_calf" pos="0 0 -0.213">
            <joint name="FL_calf_joint" axis="0 1 0" range="-2.7227 -0.83776"/>
            <inertial mass="0.194" pos="0.00435 -0.000774 -0.135206" fullinertia="0.0013946 0.0014155 4.348e-05 5.1e-07 1.5e-07 1.131e-05"/>
            <geom class="shin"/>
            <geom class="ankle"/>
            <geom name="FL_foot" class="foot"/>
          </body>
        </body>
      </body>
      <body name="FR_hip" pos="0.1934 -0.0465 0">
        <joint name="FR_hip_joint" axis="1 0 0" range="-1.0472 1.0472"/>
        <inertial mass="0.678" pos="-0.0054 -0.00194 -0.000105" fullinertia="0.00048 0.000884 0.000596 3.01e-06 1.11e-06 1.42e-06"/>
        <geom class="motor" pos="0 -0.08 0"/>
        <body name="FR_thigh" pos="0 -0.0955 0">
          <joint name="FR_thigh_joint" axis="0 1 0" range="-1.5708 3.4907"/>
          <inertial mass="1.152" pos="-0.00374 0.0223 -0.0327" fullinertia="0.00584 0.0058 0.00103 -8.72e-05 -0.000289 -0.000808"/>
          <geom class="thigh"/>
          <geom class="thigh_shell"/>
          <body name="FR_calf" pos="0 0 -0.213">
            <joint name="FR_calf_joint" axis="0 1 0" range="-2.7227 -0.83776"/>
            <inertial mass="0.194" pos="0.00435 0.000774 -0.135206" fullinertia="0.0013946 0.0014155 4.348e-05 -5.1e-07 1.5e-07 -1.131e-05"/>
            <geom class="shin"/>
            <geom class="ankle"/>
            <geom name="FR_foot" class="foot"/>
          </body>
        </body>
      </body>
      <body name="RL_hip" pos="-0.1934 0.0465 0">
        <joint name="RL_hip_joint" axis="1 0 0" range="-1.0472 1.0472"/>
        <inertial mass="0.678" pos="0.0054 0.00194 -0.000105" fullinertia="0.00048 0.000884 0.000596 3.01e-06 -1.11e-06 -1.42e-06"/>
        <geom class="motor" pos="0 0.08 0"/>
        <body name="RL_thigh" pos="0 0.0955 0">
          <joint name="RL_thigh_joint" axis="0 1 0" range="-0.5236 4.5379"/>
          <inertial mass="1.152" pos="-0.00374 -0.0223 -0.0327" fullinertia="0.00584 0.0058 0.00103 8.72e-05 -0.000289 0.000808"/>
          <geom class="thigh"/>
          <geom class="thigh_shell"/>
          <body name="RL_calf" pos="0 0 -0.213">
            <joint name="RL_calf_joint" axis="0 1 0" range="-2.7227 -0.83776"/>
            <inertial mass="0.194" pos="0.00435 -0.000774 -0.135206" fullinertia="0.0013946 0.0014155 4.348e-05 5.1e-07 1.5e-07 1.131e-05"/>
            <geom class="shin"/>
            <geom class="ankle"/>
            <geom name="RL_foot" class="foot"/>
          </body>
        </body>
      </body>
      <body name="RR_hip" pos="-0.1934 -0.0465 0">
        <joint name="RR_hip_joint" axis="1 0 0" range="-1.0472 1.0472"/>
        <inertial mass="0.678" pos="0.0054 -0.00194 -0.000105" fullinertia="0.00048 0.000884 0.000596 -3.01e-06 -1.11e-06 1.42e-06"/>
        <geom class="motor" pos="0 -0.08 0"/>
        <body name="RR_thigh" pos="0 -0.0955 0">
          <joint name="RR_thigh_joint" axis="0 1 0" range="-0.5236 4.5379"/>
          <inertial mass="1.152" pos="-0.00374 0.0223 -0.0327" fullinertia="0.00584 0.0058 0.00103 -8.72e-05 -0.000289 -0.000808"/>
          <geom class="thigh"/>
          <geom class="thigh_shell"/>
          <body name="RR_calf" pos="0 0 -0.213">
            <joint name="RR_calf_joint" axis="0 1 0" range="-2.7227 -0.83776"/>
            <inertial mass="0.194" pos="0.00435 0.000774 -0.135206" fullinertia="0.0013946 0.0014155 4.348e-05 -5.1e-07 1.5e-07 -1.131e-05"/>
            <geom class="shin"/>
            <geom class="ankle"/>
            <geom name="RR_foot" class="foot"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
