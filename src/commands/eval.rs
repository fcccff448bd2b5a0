//! `rowkeep eval`.

use clap::Args;
use rowkeep_core::{DataType, Error, Result};
use rowkeep_expr::{Context, Evaluated, Mistake};
use serde_json::json;

use super::{Exit, Global};
use crate::report;

/// Evaluate an expression that has no columns
#[derive(Args)]
#[command(after_help = "Example:\n  rowkeep eval \"ADD_TO_DATE(TO_DATE('2026-01-31', 'YYYY-MM-DD'), 'MM', 1)\"")]
pub struct Eval {
    /// The expression, in the language of mappings
    #[arg(value_name = "EXPR", allow_hyphen_values = true)]
    expression: String,
}

impl Eval {
    pub fn execute(self, global: &Global) -> Result<Exit> {
        let context =
            Context { high_precision: true, started: jiff::Timestamp::now().as_microsecond(), ..Context::default() };
        let outcome = rowkeep_expr::evaluate_constant(&self.expression, &context);
        let Evaluated { data_type, text, lenient } = match outcome.map_err(|mistakes| {
            Error::new(mistakes.iter().map(|it| self.describe(it)).collect::<Vec<_>>().join("\n"))
        })? {
            Ok(value) => value,
            Err(message) => {
                report::complain(&message);
                global.show(&json!({ "error": message }), |_| Ok(()))?;
                return Ok(Exit::Failed);
            }
        };
        lenient.iter().for_each(|call| report::warn(&call.to_string()));
        // A number goes out with all of its digits, which a JSON value would round.
        let is_number = |text: &String| {
            (data_type.is_number() || data_type == DataType::Boolean) && text.parse::<f64>().is_ok_and(f64::is_finite)
        };
        let value = text.clone().filter(is_number).unwrap_or_else(|| json!(text).to_string());
        let line = if global.json { format!("{{\"value\":{value}}}") } else { text.unwrap_or("NULL".into()) };
        report::print(|out| Ok(writeln!(out, "{line}")?)).map(|()| Exit::Clean)
    }

    fn describe(&self, Mistake { span, message, help, .. }: &Mistake) -> String {
        let start = self.expression[..span.start].rfind('\n').map_or(0, |at| at + 1);
        let line = self.expression[start..].lines().next().unwrap_or_default();
        let before = &self.expression[start..span.start];
        let marked = self.expression[span.clone()].lines().next().unwrap_or_default();
        let marks = " ".repeat(before.chars().count()) + &"^".repeat(marked.chars().count().max(1));
        format!("{message}\n  {line}\n  {marks} {}", help.as_deref().unwrap_or_default())
    }
}
