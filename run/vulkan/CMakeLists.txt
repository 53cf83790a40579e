# The helper that runs shaders.
