# How far each id in the PersonArray of the same stamp can be trusted. The fusion node reads it beside `people`.
std_msgs/Header header

uint64[] ids                       # Person.id
float32[] confidences              # 0 to 1, for each of them: that the id is still on the person whom it was on
