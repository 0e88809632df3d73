"""Running a system and its judges. Only commands do so: the server executes no user's code."""
