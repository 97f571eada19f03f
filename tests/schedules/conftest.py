import os

# Keras defaults to TensorFlow, which the tests don't install.
os.environ.setdefault("KERAS_BACKEND", "jax")
os.environ.setdefault("HF_HUB_OFFLINE", "1")
