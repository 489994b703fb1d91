# Everyone in one processed frame. It is published for an empty scene too, and never for a frame that failed.
# The stamp is the image's. All 3D in here is in header.frame_id, in metres, seconds and radians.
std_msgs/Header header

# True when header.frame_id is the fixed frame, and the robot's own motion is taken out.
# False when TF has never linked the camera to it: the camera is then taken to stand still,
# and header.frame_id is its optical frame (x right, y down, z forward).
bool in_fixed_frame

# Unit vector against gravity. Estimated from the people when TF doesn't give it.
geometry_msgs/Vector3 up

# The camera that pixels refer to. For several cameras fused, it is the first that is live.
string camera_frame
geometry_msgs/Pose camera_pose     # of its optical frame
bool calibrated                    # false: a field of view was assumed, and covariances allow for that
uint32 image_width                 # pixels
uint32 image_height                # pixels
float64[4] intrinsics              # fx, fy, cx, cy in pixels of the image as it was received
string distortion_model            # as in sensor_msgs/CameraInfo
float64[] distortion               # empty for a rectified image

# The robot's base frame, on the floor. Without it, "the robot" in Person means the camera.
bool has_base
geometry_msgs/Pose base_pose

Person[] people
