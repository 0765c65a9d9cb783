"""A kit and a gallery, installed and worked on virtual machines."""
