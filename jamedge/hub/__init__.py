"""The central service: packet ingest, incidents, the map and webhooks (extra `hub`)."""
