//! Adds up the time that is spent in each kind of span, such as `write` or `stage name=orders`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tracing::Subscriber;
use tracing::field::Field;
use tracing::span::{Attributes, Id};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

#[derive(Clone, Default)]
pub struct Times(Arc<Mutex<BTreeMap<String, Total>>>);

#[derive(Default)]
struct Total {
    time: Duration,
    spans: u64,
}

struct OpenSpan {
    label: String,
    since: Instant,
}

impl Times {
    /// Logs the totals, the largest first.
    pub fn log(&self) {
        let totals = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        let mut totals = Vec::from_iter(totals);
        totals.sort_by_key(|(_, total)| Reverse(total.time));
        for (label, Total { time, spans }) in totals {
            tracing::info!(target: "rowkeep::time", "{:8.3} s {spans:7}x  {label}", time.as_secs_f64());
        }
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Times {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        let Some(span) = context.span(id) else { return };
        let mut label = span.name().to_string();
        attributes.record(&mut |_: &Field, value: &dyn Debug| _ = write!(label, " {value:?}"));
        span.extensions_mut().insert(OpenSpan { label, since: Instant::now() });
    }

    fn on_close(&self, id: Id, context: Context<S>) {
        let open = context.span(&id).and_then(|span| span.extensions_mut().remove::<OpenSpan>());
        let Some(OpenSpan { label, since }) = open else { return };
        let mut totals = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let total = totals.entry(label).or_default();
        total.time += since.elapsed();
        total.spans += 1;
    }
}
