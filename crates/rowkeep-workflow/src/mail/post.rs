//! Sends letters. Messages never repeat the server's URL, which may hold a password.

use std::fs::File;
use std::io::{Read, Write};
use std::time::Duration;

use jiff::Timestamp;
use lettre::address::Envelope;
use lettre::message::header::ContentType;
use lettre::message::{self, Mailbox, MultiPart, SinglePart};
use lettre::{Message, SmtpTransport, Transport};
use rowkeep_core::{Context, Error, Result, bail};
use rowkeep_job::Mail;
use rowkeep_store::{Home, Run, SentMail, Store};
use url::Url;

use super::{Attachment, Letter, mailbox};
use crate::log::Log;
use crate::signal::Signal;

/// For each of the server's answers.
const PATIENCE: Duration = Duration::from_secs(20);
/// With the third that encoding adds, this stays within the 25 MB that many servers take.
const MOST_ATTACHED: usize = 18_000_000;

/// Writes a run's open rejects as a workbook.
pub type RejectWriter = fn(&mut dyn Write, &Store, &Run) -> Result<()>;

pub(crate) struct Post {
    server: Option<SmtpTransport>,
    from: Mailbox,
}

impl Post {
    pub fn new(mail: &Mail) -> Result<Post> {
        let url = mail.url.clone().or_else(|| std::env::var("ROWKEEP_SMTP_URL").ok()).filter(|url| !url.is_empty());
        let from = mail.from.clone().or_else(|| std::env::var("ROWKEEP_MAIL_FROM").ok());
        let from = mailbox(from.as_deref().unwrap_or("rowkeep@localhost"))?;
        Ok(Post { server: url.as_deref().map(transport).transpose()?, from })
    }

    pub fn send(
        &self,
        mut letter: Letter,
        home: &Home,
        rejects: RejectWriter,
        log: &Log,
        signal: &Signal,
    ) -> Result<()> {
        let mut faults = std::mem::take(&mut letter.faults);
        let subject = letter.subject.clone();
        let message = self.message(letter, home, rejects)?;
        let envelope = message.envelope().clone();
        let bytes = message.formatted();
        let keep = || -> Result<String> {
            let time = Timestamp::now().strftime("%Y%m%dT%H%M%S%.6f");
            let id = rowkeep_store::random_id();
            let path = home.outbox().join(format!("{time}-{}.eml", &id[..6]));
            home.create_private(&path)?.write_all(&bytes)?;
            Ok(path.display().to_string())
        };
        let addresses: Vec<String> = envelope.to().iter().map(ToString::to_string).collect();
        let note = |outcome: &str| {
            let task = log.task.clone();
            let time = Timestamp::now();
            let to = addresses.clone();
            let mail = SentMail { task, time, to, subject: subject.clone(), outcome: outcome.into() };
            // Failing the task now would have a resume send the mail twice.
            if let Err(error) = Store::open(home).and_then(|store| store.add_mail(log.run, &mail)) {
                log.write(format_args!("can't note the mail in the run store: {error}"));
            }
        };
        let Some(server) = self.server.clone() else {
            log.write(format_args!("no mail server is set, so the mail is in {}", keep()?));
            note("Kept in the Outbox, since no mail server is set");
            return if faults.is_empty() { Ok(()) } else { Err(Error::new(faults.join("; "))) };
        };
        let refusals = signal.wait(&signal.spawn(move || deliver(&server, &envelope, &message.formatted())));
        faults.extend(refusals.unwrap_or(vec!["sending the mail was cut short".into()]));
        if !faults.is_empty() {
            let kept = keep().map(|path| format!("; it is kept as {path}")).unwrap_or_default();
            note(&faults.join("; "));
            bail!("{}{kept}", faults.join("; "));
        }
        note("Sent");
        log.write(format_args!("mail sent to {}", addresses.join(", ")));
        Ok(())
    }

    fn message(&self, mut letter: Letter, home: &Home, rejects: RejectWriter) -> Result<Message> {
        let mut parts = Vec::new();
        let mut room = MOST_ATTACHED;
        for attachment in &letter.attachments {
            let (Attachment::File(_, name) | Attachment::Rejects(_, name)) = attachment;
            let name = name.replace(char::is_control, " ");
            match content(attachment, room, home, rejects) {
                Ok(bytes) => {
                    room -= bytes.len();
                    let kind = ContentType::parse(mime_guess::from_path(&name).first_or_octet_stream().as_ref())?;
                    // Any other encoding would change a text file's line ends.
                    let body =
                        message::Body::new_with_encoding(bytes, message::header::ContentTransferEncoding::Base64);
                    parts.push(message::Attachment::new(name).body(body.expect("base64 takes any bytes"), kind));
                }
                Err(error) => letter.text.push_str(&format!("\n\n{name} is not attached: {error}")),
            }
        }
        let mut builder = Message::builder().from(self.from.clone()).subject(letter.subject).message_id(None);
        builder = letter.to.into_iter().fold(builder, message::MessageBuilder::to);
        builder = letter.cc.into_iter().fold(builder, message::MessageBuilder::cc);
        let text = SinglePart::plain(letter.text);
        Ok(match parts.is_empty() {
            true => builder.singlepart(text)?,
            false => {
                builder.multipart(parts.into_iter().fold(MultiPart::mixed().singlepart(text), MultiPart::singlepart))?
            }
        })
    }
}

/// The server's refusals. One unknown recipient must not keep an alert from the others.
fn deliver(server: &SmtpTransport, envelope: &Envelope, bytes: &[u8]) -> Vec<String> {
    match server.send_raw(envelope, bytes) {
        Ok(_) => Vec::new(),
        Err(error) if error.is_permanent() && envelope.to().len() > 1 => {
            let alone =
                envelope.to().iter().filter_map(|to| Envelope::new(envelope.from().cloned(), vec![to.clone()]).ok());
            alone.flat_map(|envelope| deliver(server, &envelope, bytes)).collect()
        }
        Err(error) if error.is_permanent() => {
            vec![format!("the mail server refused the mail to {}: {error}", envelope.to()[0])]
        }
        Err(error) => vec![format!("the mail server did not take the mail: {error}")],
    }
}

fn content(attachment: &Attachment, room: usize, home: &Home, rejects: RejectWriter) -> Result<Vec<u8>> {
    /// Fewer bytes than any reject takes in a workbook.
    const LEAST_PER_REJECT: u64 = 30;
    let mut bytes = Vec::new();
    let whereabouts = match attachment {
        Attachment::File(path, _) => {
            if !path.is_file() {
                bail!("there is no file {}", path.display());
            }
            File::open(path)?.take(room as u64 + 1).read_to_end(&mut bytes)?;
            format!("it is {}", path.display())
        }
        Attachment::Rejects(number, _) => {
            let (store, run) = Store::open_run(home, *number)?;
            if run.ledger.rows.rejected * LEAST_PER_REJECT <= room as u64 {
                rejects(&mut bytes, &store, &run)?;
            }
            format!("`rowkeep rejects {number} --out fix.xlsx` writes it")
        }
    };
    if bytes.len() > room || bytes.is_empty() && matches!(attachment, Attachment::Rejects(..)) {
        bail!("a mail's attachments may have {} MB; {whereabouts}", MOST_ATTACHED / 1_000_000);
    }
    Ok(bytes)
}

/// A password goes only over TLS, unless the server is this machine or the URL says `tls=none`.
fn transport(text: &str) -> Result<SmtpTransport> {
    let forms = || "`mail.url` or ROWKEEP_SMTP_URL is smtp://HOST:PORT, perhaps with ?tls=required, opportunistic or none, or smtps://HOST";
    let mut url = Url::parse(text).ok().filter(Url::has_host).ok_or_else(|| Error::new(forms()))?;
    let is_local = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    match url.query() {
        Some("tls=none") => url.set_query(None),
        None if url.scheme() == "smtp" && url.password().is_some() => {
            url.set_query(Some(if is_local { "tls=opportunistic" } else { "tls=required" }));
        }
        _ => {}
    }
    Ok(SmtpTransport::from_url(url.as_str()).context(forms)?.timeout(Some(PATIENCE)).build())
}
