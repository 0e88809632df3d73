"""For any WSGI server: `gunicorn wsgi:app`. `secondread serve` also runs the worker."""

from app import logs
from app.config import Config
from app.web import create_app
from app.workspace import Workspace

logs.set_up("web")
app = create_app(Workspace(Config.from_environment()))
