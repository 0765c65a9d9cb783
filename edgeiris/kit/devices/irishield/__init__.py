"""The IriShield, through IriTech's library in a child process. No part of this has met a real camera."""
