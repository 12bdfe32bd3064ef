<!-- A Unitree G1, from the masses, lengths and limits that Unitree Robotics publishes.
     All above the hips is one rigid body. The shapes and the feet's inertias are estimates. -->
<mujoco model="g1">
  <compiler angle="radian"/>
  <default>
    <geom rgba="0.72 0.75 0.8 1"/>
    <default class="motor"><geom type="cylinder" size="0.048 0.035" zaxis="0 1 0" rgba="0.25 0.27 0.31 1"/></default>
    <default class="hip"><geom type="capsule" size="0.046" fromto="0.015 0 -0.01 0.025 0 -0.11"/></default>
    <default class="thigh"><geom type="capsule" size="0.046" fromto="0 0 0 -0.068 0 -0.15"/></default>
    <default class="shin"><geom type="capsule" size="0.034" fromto="0 0 -0.03 0 0 -0.265"/></default>
    <default class="sole"><geom type="box" size="0.09 0.032 0.012" pos="0.035 0 -0.023" rgba="0.1 0.1 0.12 1"/></default>
    <default class="arm"><geom type="capsule" size="0.032"/></default>
  </default>
  <worldbody>
    <body name="pelvis" pos="0 0 0.79">
      <freejoint/>
      <inertial mass="17.735" pos="0.0145 0 0.144" fullinertia="0.552 0.454 0.212 0 0.0105 0"/>
      <geom type="capsule" size="0.065" fromto="0 -0.02 -0.06 0 0.02 -0.06" rgba="0.25 0.27 0.31 1"/>
      <geom type="ellipsoid" size="0.08 0.115 0.18" pos="0 0 0.18"/>
      <geom type="capsule" size="0.062" fromto="0.005 0 0.43 0.005 0 0.465" rgba="0.25 0.27 0.31 1"/>
      <geom class="arm" fromto="0 0.14 0.29 0.015 0.15 0.105"/>
      <geom class="arm" fromto="0.015 0.15 0.105 0.24 0.15 0.095"/>
      <geom class="arm" fromto="0 -0.14 0.29 0.015 -0.15 0.105"/>
      <geom class="arm" fromto="0.015 -0.15 0.105 0.24 -0.15 0.095"/>
      <site name="imu" pos="0.04525 0 -0.08339"/>
      <body name="left_hip_pitch_link" pos="0 0.0645 -0.1027">
        <joint name="left_hip_pitch_joint" axis="0 1 0" range="-2.5307 2.8798"/>
        <inertial mass="1.35" pos="0.003 0.048 -0.026" diaginertia="0.0018 0.0014 0.0013"/>
        <geom class="motor" pos="0 0.035 -0.01"/>
        <body name="left_hip_roll_link" pos="0 0.052 -0.0305" euler="0 -0.175 0">
          <joint name="left_hip_roll_joint" axis="1 0 0" range="-0.5236 2.9671"/>
          <inertial mass="1.52" pos="0.03 0 -0.088" diaginertia="0.0024 0.0024 0.0017"/>
          <geom class="hip"/>
          <body name="left_hip_yaw_link" pos="0.025 0 -0.1241">
            <joint name="left_hip_yaw_joint" axis="0 0 1" range="-2.7576 2.7576"/>
            <inertial mass="1.702" pos="-0.058 -0.011 -0.151" fullinertia="0.0058 0.0076 0.0031 0 -0.0024 0"/>
            <geom class="thigh"/>
            <body name="left_knee_link" pos="-0.0783 0.002 -0.1773" euler="0 0.175 0">
              <joint name="left_knee_joint" axis="0 1 0" range="-0.0873 2.8798"/>
              <inertial mass="1.932" pos="0.005 0.004 -0.121" diaginertia="0.0113 0.0113 0.0015"/>
              <geom class="motor"/>
              <geom class="shin"/>
              <body name="left_ankle_pitch_link" pos="0 0 -0.3">
                <joint name="left_ankle_pitch_joint" axis="0 1 0" range="-0.8727 0.5236"/>
                <inertial mass="0.074" pos="-0.007 0 0.011" diaginertia="1e-05 2e-05 1.3e-05"/>
                <body name="left_ankle_roll_link" pos="0 0 -0.0176">
                  <joint name="left_ankle_roll_joint" axis="1 0 0" range="-0.2618 0.2618"/>
                  <inertial mass="0.608" pos="0.027 0 -0.016" diaginertia="0.0002 0.0016 0.0017"/>
                  <geom name="left_sole" class="sole"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="right_hip_pitch_link" pos="0 -0.0645 -0.1027">
        <joint name="right_hip_pitch_joint" axis="0 1 0" range="-2.5307 2.8798"/>
        <inertial mass="1.35" pos="0.003 -0.048 -0.026" diaginertia="0.0018 0.0014 0.0013"/>
        <geom class="motor" pos="0 -0.035 -0.01"/>
        <body name="right_hip_roll_link" pos="0 -0.052 -0.0305" euler="0 -0.175 0">
          <joint name="right_hip_roll_joint" axis="1 0 0" range="-2.9671 0.5236"/>
          <inertial mass="1.52" pos="0.03 0 -0.088" diaginertia="0.0024 0.0024 0.0017"/>
          <geom class="hip"/>
          <body name="right_hip_yaw_link" pos="0.025 0 -0.1241">
            <joint name="right_hip_yaw_joint" axis="0 0 1" range="-2.7576 2.7576"/>
            <inertial mass="1.702" pos="-0.058 0.011 -0.151" fullinertia="0.0058 0.0076 0.0031 0 -0.0024 0"/>
            <geom class="thigh"/>
            <body name="right_knee_link" pos="-0.0783 -0.002 -0.1773" euler="0 0.175 0">
              <joint name="right_knee_joint" axis="0 1 0" range="-0.0873 2.8798"/>
              <inertial mass="1.932" pos="0.005 -0.004 -0.121" diaginertia="0.0113 0.0113 0.0015"/>
              <geom class="motor"/>
              <geom class="shin"/>
              <body name="right_ankle_pitch_link" pos="0 0 -0.3">
                <joint name="right_ankle_pitch_joint" axis="0 1 0" range="-0.8727 0.5236"/>
                <inertial mass="0.074" pos="-0.007 0 0.011" diaginertia="1e-05 2e-05 1.3e-05"/>
                <body name="right_ankle_roll_link" pos="0 0 -0.0176">
                  <joint name="right_ankle_roll_joint" axis="1 0 0" range="-0.2618 0.2618"/>
                  <inertial mass="0.608" pos="0.027 0 -0.016" diaginertia="0.0002 0.0016 0.0017"/>
                  <geom name="right_sole" class="sole"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
