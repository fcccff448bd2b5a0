//! A scheduler as a cron expression.

use rowkeep_core::{Result, bail};

use crate::xml::Element;

const WEEKDAYS: [&str; 7] = ["SUNDAY", "MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY"];

/// `None` if it runs on demand.
pub fn cron(scheduler: &Element) -> Result<Option<String>> {
    let Some(options) = scheduler.within("SCHEDULEOPTIONS") else {
        let kind = scheduler.within("SCHEDULEINFO").map_or("", |info| info.get("SCHEDULETYPE"));
        return if ["", "ONDEMAND"].contains(&kind) { Ok(None) } else { bail!("cron can't say {kind}") };
    };
    if scheduler
        .within("ENDOPTIONS")
        .is_some_and(|end| !end.is("RUNFOREVER", "YES") && !end.is("ENDTYPE", "RUNFOREVER"))
    {
        bail!("cron can't end on a date or after some runs");
    }
    let mut time = scheduler.within("STARTOPTIONS").map_or("", |start| start.get("STARTTIME")).split(':');
    let [hour, minute] = [(); 2].map(|()| time.next().and_then(|part| part.trim().parse().ok()).unwrap_or(0_u32));
    let every = |period: Option<&Element>| {
        let [days, hours, minutes] =
            ["DAYS", "HOURS", "MINUTES"].map(|unit| period.map_or(0, |it| u64::from(it.number(unit))));
        let hour = u64::from(hour);
        let minute = u64::from(minute);
        Ok(match (days * 24 + hours) * 60 + minutes {
            0 | 1440 => format!("{minute} {hour}"),
            step if 60 % step == 0 => format!("{}-59/{step} *", minute % step),
            step if step % 60 == 0 && 1440 % step == 0 => format!("{minute} {}-23/{}", hour % (step / 60), step / 60),
            step => bail!("cron can't say every {step} minutes"),
        })
    };
    if options.is("SCHEDULETYPE", "RECURRING") {
        return Ok(Some(format!("{} * * *", every(options.within("RECURRING"))?)));
    }
    let (Some(custom), repeat) = (options.within("CUSTOM"), options.within("REPEAT")) else {
        bail!("cron can't say {}", options.get("SCHEDULETYPE"))
    };
    let unit = repeat.map_or("", |it| it.get("TYPE")).to_uppercase();
    let filter = custom.within("FILTER");
    let weekdays =
        (0..7).filter(|day| filter.is_some_and(|it| it.is(WEEKDAYS[*day], "YES"))).map(|day| day.to_string());
    let weekdays = weekdays.collect::<Vec<_>>().join(",");
    let days = match repeat.map_or(1, |it| it.number("INTERVAL")) {
        0 | 1 if unit.starts_with("DA") => "*",
        0 | 1 if unit.starts_with("WEEK") && !weekdays.is_empty() => &weekdays,
        _ => bail!("only a custom repeat of every day or every week is understood"),
    };
    Ok(Some(format!("{} * * {days}", every(custom.within("DAILYFREQUENCY"))?)))
}
