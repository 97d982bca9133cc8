"""Usage: receiver.py http|https|smtp|starttls|smtps FOLDER

A mail or webhook server on loopback; see receiver.h. Mail is taken by aiosmtpd and read by the email package.
"""
import asyncio
import email
import email.policy
import hashlib
import hmac
import http.server
import json
import logging
import pathlib
import ssl
import sys
import time
import warnings

from aiosmtpd.smtp import SMTP, AuthResult

USER, SECRET = b"lab", "s3cret 'p\u00e4ss\"$word".encode()
FOREVER = 3600

kind, folder = sys.argv[1], pathlib.Path(sys.argv[2])


def mode():
    return (folder / "mode").read_text()


def note(name, entry):
    with open(folder / name, "a") as file:
        file.write(json.dumps(entry) + "\n")


def tls():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return context


class Webhook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        entry = {"path": self.path, "headers": dict(self.headers), "body": json.loads(body.decode()),
                 "signature": "sha256=" + hmac.new(SECRET, body, hashlib.sha256).hexdigest()}
        status, _, word = mode().partition(" ")
        if not status or word.encode() not in body:
            status = "204"
        note("taken" if status == "204" else "refused", entry)
        if status == "hang":
            time.sleep(FOREVER)
        self.send_response(int(status))
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *args):
        pass


def read_mail(envelope):
    raw = envelope.original_content
    mail = email.message_from_bytes(raw, policy=email.policy.strict)
    return {
        "from": envelope.mail_from,
        "to": envelope.rcpt_tos,
        "header_names": " ".join(sorted(name.lower() for name in mail.keys())),
        "headers": {name: str(value) for name, value in mail.items()},
        "date": mail["Date"].datetime.timestamp(),
        "body": mail.get_body().get_content().replace("\r\n", "\n"),
        "files": [{"name": part.get_filename(), "text": part.get_content().replace("\r\n", "\n")}
                  for part in mail.iter_attachments()],
        "well_formed": raw.isascii() and all(len(line) <= 998 and b"\r" not in line and b"\n" not in line
                                             for line in raw.split(b"\r\n")),
    }


async def hang_at(step):
    if mode() == "hang " + step:
        note("refused", {"step": step})
        await asyncio.sleep(FOREVER)


class Mailbox:
    async def handle_RCPT(self, server, session, envelope, address, options):
        await hang_at("RCPT")
        if mode() == "550 " + address:
            return b"550 no \xff\x1b[2J such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        await hang_at("DATA")
        entry = read_mail(envelope)
        status, _, word = mode().partition(" ")
        if status == "554" and word in entry["headers"]["Subject"]:
            note("refused", entry)
            return "554 looks like spam"
        note("taken", dict(entry, logged_in=bool(session.authenticated),
                           encrypted=server.transport.get_extra_info("ssl_object") is not None))
        return "250 OK"

    async def handle_QUIT(self, server, session, envelope):
        await hang_at("QUIT")
        return "221 Bye"


def log_in(server, session, envelope, mechanism, login):
    return AuthResult(success=(login.login, login.password) == (USER, SECRET), handled=False)


async def serve_mail():
    options = {"smtp": {}, "smtps": {"auth_require_tls": False},
               "starttls": {"tls_context": tls() if kind == "starttls" else None}}[kind]
    server = await asyncio.get_running_loop().create_server(
        lambda: SMTP(Mailbox(), hostname="localhost", authenticator=log_in, **options),
        "127.0.0.1", 0, ssl=tls() if kind == "smtps" else None)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


def serve_webhooks():
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Webhook)
    if kind == "https":
        server.socket = tls().wrap_socket(server.socket, server_side=True)
    print(server.server_address[1], flush=True)
    server.serve_forever()


warnings.simplefilter("ignore")
logging.basicConfig(level=logging.ERROR)
if kind.startswith("http"):
    serve_webhooks()
else:
    asyncio.run(serve_mail())
