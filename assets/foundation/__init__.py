"""What every folder stands on. It lives here because a folder imports only from those above it."""
