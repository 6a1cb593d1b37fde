"""Generated clothes, shoes, hair and hats."""
