<!-- An SO-101, from the masses, lengths and limits that The Robot Studio publishes. -->
<mujoco model="so101">
  <compiler angle="radian"/>
  <default>
    <geom type="box" rgba="0.95 0.75 0.2 1"/>
    <default class="servo"><geom rgba="0.25 0.27 0.31 1"/></default>
    <default class="pad"><geom rgba="0.1 0.1 0.12 1"/></default>
  </default>
  <worldbody>
    <body name="base_link">
      <inertial mass="0.147" pos="0.013718 -0.000052 0.033484" fullinertia="1.1469e-4 1.3612e-4 1.3036e-4 -4.6e-7 4.97e-6 1e-7"/>
      <geom size="0.0435 0.0555 0.009" pos="0.021 0 0.0066"/>
      <geom size="0.025 0.0255 0.027" pos="-0.006 0 0.0426"/>
      <geom class="servo" size="0.017 0.0125 0.02" pos="0.036 0 0.044"/>
      <body name="shoulder_link" pos="0.0388353 0 0.0624" quat="0 0 1 0">
        <joint name="shoulder_pan" range="-1.91986 1.91986"/>
        <inertial mass="0.100006" pos="-0.03076 -0.000017 -0.025271" fullinertia="8.376e-5 8.104e-5 2.398e-5 8e-8 -1.16e-6 1.5e-7"/>
        <geom size="0.0165 0.026 0.042" pos="-0.034 0 0.004"/>
        <geom class="servo" size="0.0124 0.02 0.0135" pos="-0.0304 0 -0.051"/>
        <geom size="0.016 0.012 0.005" pos="-0.004 0 -0.005" contype="0" conaffinity="0"/>
        <body name="upper_arm_link" pos="-0.0303992 -0.0182778 -0.0542" quat="1 -1 -1 -1">
          <joint name="shoulder_lift" range="-1.74533 1.74533"/>
          <inertial mass="0.103" pos="-0.089847 -0.008382 0.018409" fullinertia="4.08e-5 1.4732e-4 1.4249e-4 -1.978e-5 -4e-8 1e-8"/>
          <geom size="0.071 0.012 0.032" pos="-0.059 0 0.0185"/>
          <geom class="servo" size="0.0124 0.0135 0.02" pos="-0.1126 -0.025 0.0183"/>
          <body name="lower_arm_link" pos="-0.11257 -0.028 0" quat="1 0 0 1">
            <joint name="elbow_flex" range="-1.69 1.69"/>
            <inertial mass="0.104" pos="-0.09807 0.003244 0.018283" fullinertia="2.874e-5 1.5984e-4 1.4529e-4 7.41e-6 1.26e-6 -5e-8"/>
            <geom size="0.053 0.012 0.031" pos="-0.041 0 0.019"/>
            <geom class="servo" size="0.027 0.018 0.026" pos="-0.118 0.0035 0.0185"/>
            <body name="wrist_link" pos="-0.1349 0.0052 0" quat="1 0 0 -1">
              <joint name="wrist_flex" range="-1.65806 1.65806"/>
              <inertial mass="0.079" pos="-0.000103 -0.038614 0.028116" fullinertia="3.683e-5 2.539e-5 2.1e-5 2e-8 -5e-8 3.64e-6"/>
              <geom size="0.016 0.038 0.031" pos="0 -0.026 0.022"/>
              <body name="gripper_link" pos="0 -0.0611 0.0181" quat="0.0172091 -0.0172091 0.706897 0.706897">
                <joint name="wrist_roll" range="-2.74385 2.84121"/>
                <inertial mass="0.087" pos="0.000214 0.000245 -0.025187" fullinertia="2.751e-5 4.337e-5 3.451e-5 -3.4e-7 -5.74e-6 -5e-8"/>
                <geom class="servo" size="0.0328 0.024 0.018" pos="-0.0024 0 -0.019"/>
                <geom name="fixed_finger" size="0.008 0.01 0.022" pos="-0.0225 0 -0.0565" euler="0 -0.2 0"/>
                <geom name="fixed_pad" class="pad" size="0.006 0.0075 0.015" pos="-0.0139 0 -0.0894"/>
                <site name="gripper_frame_link" pos="-0.0079 -0.000218 -0.098127" quat="0 0 1 0"/>
                <body name="moving_jaw_so101_v1_link" pos="0.0202 0.0188 -0.0234" quat="1 1 0 0">
                  <joint name="gripper" range="-0.174533 1.74533"/>
                  <inertial mass="0.012" pos="-0.001575 -0.030024 0.019276" fullinertia="6.614e-6 1.89e-6 5.287e-6 -3.2e-7 -6e-9 -1.1e-7"/>
                  <geom name="moving_finger" size="0.0075 0.032 0.01" pos="0.001 -0.022 0.0188"/>
                  <!-- It leans as the real jaw's steps do, so the pads are parallel around 3 cm. -->
                  <geom name="moving_pad" class="pad" size="0.005 0.015 0.0075" pos="-0.00483 -0.06806 0.0188" euler="0 0 -0.17"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
