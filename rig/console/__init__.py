"""The web page that runs a lab's day."""
