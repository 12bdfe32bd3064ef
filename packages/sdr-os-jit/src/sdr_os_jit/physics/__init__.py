"""MuJoCo's equations for one robot on the ground, in scalar Python that runs on floats too.

Everything is in the world's axes, about the point where the base is now. Spatial vectors are
then added as they are, with no transforms between links.
"""
