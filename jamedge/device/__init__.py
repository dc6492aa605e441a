"""`jamedge run`: unattended monitoring of one receiver."""
