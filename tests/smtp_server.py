"""SMTP servers on loopback for the tests: one plain, one with STARTTLS and one with implicit TLS.

The last two ask for a password. Each mail is decoded and appended to FOLDER/<recipient>, its attachments are saved
beside that, and FOLDER/ports has the three ports once they listen.
"""

import asyncio
import email
import email.policy
import ssl
import sys
from pathlib import Path

from aiosmtpd.smtp import SMTP, AuthResult

folder, certificates = map(Path, sys.argv[1:])


class Keeper:
    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if address.startswith("nobody"):
            return "550 no such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        lines = [f"Subject: {mail['Subject']}", *mail.get_body(("plain",)).get_content().strip().splitlines()]
        lines += [f"Attached: {part.get_filename()}" for part in mail.iter_attachments()]
        for recipient in envelope.rcpt_tos:
            with (folder / recipient).open("a", encoding="utf-8") as box:
                print(*lines, sep="\n", file=box)
            for part in mail.iter_attachments():
                (folder / f"{recipient}.{part.get_filename()}").write_bytes(part.get_payload(decode=True))
        return "250 OK"


def judge(_server, _session, _envelope, _mechanism, given):
    return AuthResult(success=(given.login, given.password) == (b"etl", b"s3cr@t"), handled=False)


async def main():
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificates / "server.crt", certificates / "server.key")
    guarded = {"hostname": "localhost", "authenticator": judge, "auth_required": True}
    listen = asyncio.get_running_loop().create_server
    servers = [
        await listen(lambda: SMTP(Keeper(), hostname="localhost"), "127.0.0.1", 0),
        await listen(lambda: SMTP(Keeper(), tls_context=tls, require_starttls=True, **guarded), "127.0.0.1", 0),
        await listen(lambda: SMTP(Keeper(), auth_require_tls=False, **guarded), "127.0.0.1", 0, ssl=tls),
    ]
    (folder / "ports").write_text(" ".join(str(server.sockets[0].getsockname()[1]) for server in servers) + "\n")
    await asyncio.Event().wait()


asyncio.run(main())
