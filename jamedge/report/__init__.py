"""The path of a report to the hub: packet encoding, spool and upload."""
