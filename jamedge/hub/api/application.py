"""Assembly of the ASGI application."""

import logging

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from starlette.types import ASGIApp

from jamedge.core.version import __version__
from jamedge.hub.api import read_routes
from jamedge.hub.api.upload_routes import add_upload_routes
from jamedge.hub.ingest.mqtt import MqttSubscriber
from jamedge.hub.ingest.write_queue import WriteQueue
from jamedge.hub.models import HealthCheck
from jamedge.hub.settings import Settings
from jamedge.hub.storage.database import Database, format_database_error

log = logging.getLogger(__name__)


def create_application(
    database: Database,
    settings: Settings,
    write_queue: WriteQueue,
    subscriber: MqttSubscriber | None,
) -> ASGIApp:
    """Return the application with all routes."""
    # FastAPI's documentation pages are disabled, because they load scripts from the internet.
    app = FastAPI(title="jamedge hub", version=__version__, openapi_url=None)
    app.state.database, app.state.settings = database, settings
    app.include_router(read_routes.router)

    @app.get("/healthz", response_model=HealthCheck)
    def get_health() -> Response:
        """200 if the database is reachable and any MQTT subscription is active. Needs no login."""
        with database.connect() as connection:
            connection.execute(select(1))
        is_ready = subscriber is None or subscriber.is_subscribed
        return JSONResponse(HealthCheck(ok=is_ready).to_dict(), 200 if is_ready else 503)

    @app.exception_handler(SQLAlchemyError)
    def handle_database_error(_: Request, error: Exception) -> Response:
        log.error("cannot read the database: %s", format_database_error(error))
        return JSONResponse({"detail": "the database is unavailable"}, 503)

    return add_upload_routes(app, write_queue)
