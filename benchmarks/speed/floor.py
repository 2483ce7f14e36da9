"""The floor: bare aiohttp that reads a request and returns canned bytes. `floor.py PORT FILE...`, answered in turn."""

import sys
from itertools import cycle
from pathlib import Path

from aiohttp import web

answers = cycle([Path(name).read_bytes() for name in sys.argv[2:]])


async def answer(request):
    await request.read()
    return web.Response(body=next(answers), content_type="text/event-stream")


app = web.Application(client_max_size=1 << 30)
app.router.add_post("/v1/messages", answer)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), print=None, access_log=None)
