"""The pretrained networks, which are run only for a method or a detector that is asked for."""
