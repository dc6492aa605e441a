"""HTTP and MQTT transports, which carry uploads and acknowledgements."""
