//! PostgreSQL's composite values, such as `(1.5,"a b",)`. The server judges them, but gets no field that it would round or cut.

use std::borrow::Cow;

use super::{Converted, Fitter, Policy, miss};
use crate::parse::Spelling;
use crate::{Column, Values};

impl Fitter {
    pub(super) fn composite<'a>(&self, text: Cow<'a, str>, columns: &[Column]) -> Converted<Cow<'a, str>> {
        let Some(mut fields) = fields(&text).filter(|it| it.len() == columns.len()) else { return Ok(Some(text)) };
        let mut loss = None;
        for (field, column) in fields.iter_mut().zip(columns) {
            let fitted = self.field_fitter(column).fit_texts([field.as_deref()]);
            let is_unread = fitted.misfits.iter().any(|misfit| !misfit.cut);
            // The server would drop the offset of a timestamp, and has its own order of day and month.
            let is_changed = !fitted.misfits.is_empty() || column.data_type.element().is_date();
            if is_changed && !is_unread {
                *field = Values::new(fitted.array.as_ref()).get(0).to_text();
                loss = loss.or(fitted.misfits.into_iter().next());
            }
        }
        let spelled = Some(spell(&fields).into());
        match loss {
            Some(misfit) => miss(misfit.fault.cause, misfit.fault.message, spelled),
            None => Ok(spelled),
        }
    }

    /// It cuts, so that the policy is applied once, to the whole value.
    pub(super) fn field_fitter(&self, field: &Column) -> Fitter {
        Fitter {
            column: Column { name: format!("{}.{}", self.column.name, field.name), ..field.clone() },
            spelling: Spelling { mask: self.spelling.mask.clone(), ..Spelling::default() },
            time_zone: self.time_zone.clone(),
            policy: Policy::TruncateOrReject,
            rounding: self.rounding,
            null_on_error: false,
            from: None,
            stored: None,
        }
    }
}

/// A field without any letter is NULL. Blanks are part of a field, with or without quotes.
pub(super) fn fields(text: &str) -> Option<Vec<Option<String>>> {
    let mut letters = text.trim().strip_prefix('(')?.chars().peekable();
    let mut fields = Vec::new();
    let mut field: Option<String> = None;
    let mut is_quoted = false;
    loop {
        match letters.next()? {
            '\\' => field.get_or_insert_default().push(letters.next()?),
            '"' if is_quoted && letters.next_if_eq(&'"').is_some() => field.get_or_insert_default().push('"'),
            '"' => {
                is_quoted = !is_quoted;
                field.get_or_insert_default();
            }
            ',' if !is_quoted => fields.push(field.take()),
            ')' if !is_quoted => {
                fields.push(field);
                return letters.next().is_none().then_some(fields);
            }
            letter => field.get_or_insert_default().push(letter),
        }
    }
}

fn spell(fields: &[Option<String>]) -> String {
    let quoted = |text: &String| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\"\""));
    let fields: Vec<_> = fields.iter().map(|field| field.as_ref().map(quoted).unwrap_or_default()).collect();
    format!("({})", fields.join(","))
}
