"""`Database.publish`. Start at route.py."""
