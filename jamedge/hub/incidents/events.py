"""Creation of the events that the API lists and the webhook receives."""

import time

from sqlalchemy import Connection, insert

from jamedge.hub.models import Device, EventBody, EventIncident, EventKind, Incident
from jamedge.hub.storage.schema import events


class EventEmitter:
    """Stores events in the caller's transaction. With `has_webhook`, they await delivery."""

    def __init__(self, has_webhook: bool) -> None:
        self._has_webhook = has_webhook

    def emit_incident_event(
        self, connection: Connection, kind: EventKind, incident: Incident
    ) -> None:
        """Store an event about an incident that continues to exist."""
        self._emit_with_summary(connection, kind, EventIncident(**dict(incident)))

    def emit_removal_event(
        self, connection: Connection, incident: Incident, merged_into_id: int | None
    ) -> None:
        """Store the event for an incident that was merged, or else withdrawn."""
        kind: EventKind = "incident.merged" if merged_into_id else "incident.withdrawn"
        removed = EventIncident(**dict(incident), merged_into=merged_into_id)
        self._emit_with_summary(connection, kind, removed)

    def emit_device_event(self, connection: Connection, device: Device, is_online: bool) -> None:
        """Store the event for a device that went offline or came online again."""
        if is_online:
            body = EventBody(kind="device.back", summary=f"{device.name} is back", device=device)
        else:
            summary = f"{device.name} has gone quiet"
            body = EventBody(kind="device.quiet", summary=summary, device=device)
        self._emit_event(connection, body)

    def _emit_with_summary(
        self, connection: Connection, kind: EventKind, incident: EventIncident
    ) -> None:
        jammer, change = incident.jammers[0], kind.removeprefix("incident.")
        detail = {
            "started": f" on {' '.join(incident.bands)}",
            "confirmed": f" by {incident.witnesses} devices",
            "located": f" at {jammer.lat:.5f}, {jammer.lon:.5f}" if jammer.located else "",
            "updated": " by late reports",
            "merged": f" into {incident.merged_into}",
        }.get(change, "")
        summary = f"Incident {incident.id} {change}{detail}"
        self._emit_event(connection, EventBody(kind=kind, summary=summary, incident=incident))

    def _emit_event(self, connection: Connection, body: EventBody) -> None:
        row = {"time_s": time.time(), "body": body.to_dict(), "webhook_pending": self._has_webhook}
        connection.execute(insert(events), row)
