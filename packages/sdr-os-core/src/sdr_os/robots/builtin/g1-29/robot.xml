<!-- A Unitree G1 with 29 joints, from the masses, lengths and limits that Unitree Robotics
     publishes. The shapes are estimates. -->
<mujoco model="g1-29">
  <compiler angle="radian"/>
  <default>
    <geom rgba="0.72 0.75 0.8 1"/>
    <default class="dark"><geom rgba="0.25 0.27 0.31 1"/></default>
    <default class="hip"><geom type="capsule" size="0.046" fromto="0.015 0 -0.03 0.025 0 -0.11"/></default>
    <default class="thigh"><geom type="capsule" size="0.046" fromto="0 0 0 -0.072 0 -0.165"/></default>
    <default class="shin"><geom type="capsule" size="0.036" fromto="0 0 -0.01 0 0 -0.26"/></default>
    <default class="sole"><geom type="box" size="0.085 0.028 0.012" pos="0.035 0 -0.023" rgba="0.1 0.1 0.12 1"/></default>
    <default class="upper_arm"><geom type="capsule" size="0.03" fromto="0 0 0.06 0.012 0 -0.075"/></default>
    <default class="forearm"><geom type="capsule" size="0.029" fromto="0.01 0 -0.008 0.16 0 -0.01"/></default>
    <default class="hand"><geom type="capsule" size="0.026" fromto="0.045 0 0 0.135 0 0" rgba="0.1 0.1 0.12 1"/></default>
  </default>
  <worldbody>
    <body name="pelvis" pos="0 0 0.79">
      <freejoint/>
      <inertial mass="3.814" pos="0 0 -0.076" fullinertia="0.0106 0.0093 0.0079 0 0 0"/>
      <geom type="capsule" size="0.06" fromto="0 -0.015 -0.07 0 0.015 -0.07" class="dark"/>
      <site name="imu" pos="0.04525 0 -0.08339"/>
      <body name="left_hip_pitch_link" pos="0 0.0645 -0.1027">
        <joint name="left_hip_pitch_joint" axis="0 1 0" range="-2.5307 2.8798"/>
        <inertial mass="1.350" pos="0.0027 0.0478 -0.0261" fullinertia="0.00181 0.00142 0.00128 4e-05 -3e-05 0.00017"/>
        <geom type="sphere" size="0.045" pos="0 0.04 -0.015" class="dark"/>
        <body name="left_hip_roll_link" pos="0 0.052 -0.0305" quat="0.9962 0 -0.0873 0">
          <joint name="left_hip_roll_joint" axis="1 0 0" range="-0.5236 2.9671"/>
          <inertial mass="1.520" pos="0.0298 -0.001 -0.0879" fullinertia="0.00238 0.00241 0.00166 0 -0.00039 2e-05"/>
          <geom class="hip"/>
          <body name="left_hip_yaw_link" pos="0.025 0 -0.1241">
            <joint name="left_hip_yaw_joint" axis="0 0 1" range="-2.7576 2.7576"/>
            <inertial mass="1.702" pos="-0.0577 -0.011 -0.1508" fullinertia="0.00578 0.00761 0.00315 -0.00054 -0.00239 -0.00071"/>
            <geom class="thigh"/>
            <body name="left_knee_link" pos="-0.0783 0.0021 -0.1773" quat="0.9962 0 0.0873 0">
              <joint name="left_knee_joint" axis="0 1 0" range="-0.0873 2.8798"/>
              <inertial mass="1.932" pos="0.0055 0.004 -0.1207" fullinertia="0.0113 0.0113 0.0015 0 0 -0.0007"/>
              <geom class="shin"/>
              <body name="left_ankle_pitch_link" pos="0 -0.0001 -0.3">
                <joint name="left_ankle_pitch_joint" axis="0 1 0" range="-0.8727 0.5236"/>
                <inertial mass="0.074" pos="-0.0073 0 0.0111" fullinertia="8.4e-06 1.89e-05 1.26e-05 0 -2.9e-06 0"/>
                <body name="left_ankle_roll_link" pos="0 0 -0.0176">
                  <joint name="left_ankle_roll_joint" axis="1 0 0" range="-0.2618 0.2618"/>
                  <inertial mass="0.608" pos="0.0265 0 -0.0164" fullinertia="0.00022 0.00162 0.00167 0 9e-05 0"/>
                  <geom name="left_sole" class="sole"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="right_hip_pitch_link" pos="0 -0.0645 -0.1027">
        <joint name="right_hip_pitch_joint" axis="0 1 0" range="-2.5307 2.8798"/>
        <inertial mass="1.350" pos="0.0027 -0.0478 -0.0261" fullinertia="0.00181 0.00142 0.00128 -4e-05 -3e-05 -0.00017"/>
        <geom type="sphere" size="0.045" pos="0 -0.04 -0.015" class="dark"/>
        <body name="right_hip_roll_link" pos="0 -0.052 -0.0305" quat="0.9962 0 -0.0873 0">
          <joint name="right_hip_roll_joint" axis="1 0 0" range="-2.9671 0.5236"/>
          <inertial mass="1.520" pos="0.0298 0.001 -0.0879" fullinertia="0.00238 0.00241 0.00166 0 -0.00039 -2e-05"/>
          <geom class="hip"/>
          <body name="right_hip_yaw_link" pos="0.025 0 -0.1241">
            <joint name="right_hip_yaw_joint" axis="0 0 1" range="-2.7576 2.7576"/>
            <inertial mass="1.702" pos="-0.0577 0.011 -0.1508" fullinertia="0.00578 0.00761 0.00315 0.00054 -0.00239 0.00071"/>
            <geom class="thigh"/>
            <body name="right_knee_link" pos="-0.0783 -0.0021 -0.1773" quat="0.9962 0 0.0873 0">
              <joint name="right_knee_joint" axis="0 1 0" range="-0.0873 2.8798"/>
              <inertial mass="1.932" pos="0.0055 -0.004 -0.1207" fullinertia="0.0113 0.0113 0.0015 0 0 0.0007"/>
              <geom class="shin"/>
              <body name="right_ankle_pitch_link" pos="0 0.0001 -0.3">
                <joint name="right_ankle_pitch_joint" axis="0 1 0" range="-0.8727 0.5236"/>
                <inertial mass="0.074" pos="-0.0073 0 0.0111" fullinertia="8.4e-06 1.89e-05 1.26e-05 0 -2.9e-06 0"/>
                <body name="right_ankle_roll_link" pos="0 0 -0.0176">
                  <joint name="right_ankle_roll_joint" axis="1 0 0" range="-0.2618 0.2618"/>
                  <inertial mass="0.608" pos="0.0265 0 -0.0164" fullinertia="0.00022 0.00162 0.00167 0 9e-05 0"/>
                  <geom name="right_sole" class="sole"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="waist_yaw_link">
        <joint name="waist_yaw_joint" axis="0 0 1" range="-2.618 2.618"/>
        <inertial mass="0.214" pos="0.0035 0.0002 0.018" fullinertia="0.000107 0.000104 0.000163 3e-06 -8e-06 0"/>
        <body name="waist_roll_link" pos="-0.004 0 0.044">
          <joint name="waist_roll_joint" axis="1 0 0" range="-0.52 0.52"/>
          <inertial mass="0.086" pos="0 0 0" fullinertia="7.08e-06 6.34e-06 8.25e-06 0 0 0"/>
          <body name="torso_link">
            <joint name="waist_pitch_joint" axis="0 1 0" range="-0.52 0.52"/>
            <inertial mass="7.817" pos="0.002 0.0003 0.1846" fullinertia="0.122 0.11 0.028 0 -0.004 0"/>
            <geom type="capsule" size="0.07" fromto="0.005 0 0.06 0.005 0 0.15"/>
            <geom type="capsule" size="0.075" fromto="0.005 -0.02 0.215 0.005 0.02 0.215"/>
            <geom type="capsule" size="0.062" fromto="0.01 0 0.385 0.01 0 0.42" class="dark"/>
            <body name="left_shoulder_pitch_link" pos="0.004 0.1002 0.2478" quat="0.9903 0.1392 0 -0.0001">
              <joint name="left_shoulder_pitch_joint" axis="0 1 0" range="-3.0892 2.6704"/>
              <inertial mass="0.718" pos="0 0.0359 -0.0116" fullinertia="0.000429 0.000453 0.000423 -9e-06 6e-06 2.3e-05"/>
              <body name="left_shoulder_roll_link" pos="0 0.038 -0.0138" quat="0.9903 -0.1392 0 0">
                <joint name="left_shoulder_roll_joint" axis="1 0 0" range="-1.5882 2.2515"/>
                <inertial mass="0.643" pos="-0.0002 0.0073 -0.0632" fullinertia="0.000618 0.000691 0.000389 -1e-06 9e-06 -5e-06"/>
                <geom type="sphere" size="0.036" pos="0 0 -0.01" class="dark"/>
                <body name="left_shoulder_yaw_link" pos="0 0.0062 -0.1032">
                  <joint name="left_shoulder_yaw_joint" axis="0 0 1" range="-2.618 2.618"/>
                  <inertial mass="0.734" pos="0.0108 -0.0029 -0.072" fullinertia="0.001 0.00106 0.00044 1e-05 0.00014 -3e-05"/>
                  <geom class="upper_arm"/>
                  <body name="left_elbow_link" pos="0.0158 0 -0.0805">
                    <joint name="left_elbow_joint" axis="0 1 0" range="-1.0472 2.0944"/>
                    <inertial mass="0.600" pos="0.065 0.0045 -0.0101" fullinertia="0.000289 0.000415 0.00042 6.5e-05 1.7e-05 -6e-06"/>
                    <geom class="forearm"/>
                    <body name="left_wrist_roll_link" pos="0.1 0.0019 -0.01">
                      <joint name="left_wrist_roll_joint" axis="1 0 0" range="-1.9722 1.9722"/>
                      <inertial mass="0.085" pos="0.0171 0.0005 0" fullinertia="4.82e-05 3.72e-05 5.48e-05 -4.2e-06 0 0"/>
                      <body name="left_wrist_pitch_link" pos="0.038 0 0">
                        <joint name="left_wrist_pitch_joint" axis="0 1 0" range="-1.6144 1.6144"/>
                        <inertial mass="0.484" pos="0.023 -0.0011 -0.0011" fullinertia="0.000166 0.00043 0.00043 -1.2e-05 1.2e-05 1e-06"/>
                        <body name="left_wrist_yaw_link" pos="0.046 0 0">
                          <joint name="left_wrist_yaw_joint" axis="0 0 1" range="-1.6144 1.6144"/>
                          <inertial mass="0.255" pos="0.0708 0.0002 0.0016" fullinertia="0.00015 0.000643 0.00056 3.8e-05 -3e-06 4e-06"/>
                          <geom class="hand"/>
                        </body>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
            <body name="right_shoulder_pitch_link" pos="0.004 -0.1002 0.2478" quat="0.9903 -0.1392 0 0.0001">
              <joint name="right_shoulder_pitch_joint" axis="0 1 0" range="-3.0892 2.6704"/>
              <inertial mass="0.718" pos="0 -0.0359 -0.0116" fullinertia="0.000429 0.000453 0.000423 9e-06 6e-06 -2.3e-05"/>
              <body name="right_shoulder_roll_link" pos="0 -0.038 -0.0138" quat="0.9903 0.1392 0 0">
                <joint name="right_shoulder_roll_joint" axis="1 0 0" range="-2.2515 1.5882"/>
                <inertial mass="0.643" pos="-0.0002 -0.0073 -0.0632" fullinertia="0.000618 0.000691 0.000389 1e-06 9e-06 5e-06"/>
                <geom type="sphere" size="0.036" pos="0 0 -0.01" class="dark"/>
                <body name="right_shoulder_yaw_link" pos="0 -0.0062 -0.1032">
                  <joint name="right_shoulder_yaw_joint" axis="0 0 1" range="-2.618 2.618"/>
                  <inertial mass="0.734" pos="0.0108 0.0029 -0.072" fullinertia="0.001 0.00106 0.00044 -1e-05 0.00014 3e-05"/>
                  <geom class="upper_arm"/>
                  <body name="right_elbow_link" pos="0.0158 0 -0.0805">
                    <joint name="right_elbow_joint" axis="0 1 0" range="-1.0472 2.0944"/>
                    <inertial mass="0.600" pos="0.065 -0.0045 -0.0101" fullinertia="0.000289 0.000415 0.00042 -6.5e-05 1.7e-05 6e-06"/>
                    <geom class="forearm"/>
                    <body name="right_wrist_roll_link" pos="0.1 -0.0019 -0.01">
                      <joint name="right_wrist_roll_joint" axis="1 0 0" range="-1.9722 1.9722"/>
                      <inertial mass="0.085" pos="0.0171 -0.0005 0" fullinertia="4.82e-05 3.72e-05 5.48e-05 4.2e-06 0 0"/>
                      <body name="right_wrist_pitch_link" pos="0.038 0 0">
                        <joint name="right_wrist_pitch_joint" axis="0 1 0" range="-1.6144 1.6144"/>
                        <inertial mass="0.484" pos="0.023 0.0011 -0.0011" fullinertia="0.000166 0.00043 0.00043 1.2e-05 1.2e-05 -1e-06"/>
                        <body name="right_wrist_yaw_link" pos="0.046 0 0">
                          <joint name="right_wrist_yaw_joint" axis="0 0 1" range="-1.6144 1.6144"/>
                          <inertial mass="0.255" pos="0.0708 -0.0002 0.0016" fullinertia="0.00015 0.000643 0.00056 -3.8e-05 -3e-06 -4e-06"/>
                          <geom class="hand"/>
                        </body>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
