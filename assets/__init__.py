"""What people look like: the skeleton, the 31 parts, bodies, hair and clothes."""
