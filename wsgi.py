"""For any WSGI server: `gunicorn secondread.wsgi:app`. `secondread serve` also runs the worker."""

from secondread import stats
from secondread.app import logs
from secondread.app.config import Config
from secondread.app.web import create_app
from secondread.app.workspace import Workspace

logs.set_up("web")
stats.load_all()
app = create_app(Workspace(Config.from_environment()))
