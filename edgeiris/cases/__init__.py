"""What a case is. Pure: the same records give the same answer on a kit and at the gallery, in any order of arrival."""
