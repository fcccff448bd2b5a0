use jiff::Timestamp;
use rowkeep_workflow::{Event, Given, Scheduler};

use crate::simulation::{graph, job};

/// The run starts at 22:00, its worklet at 22:10 and the timer at 22:11, on the night that Oslo's clocks go forward.
const CASES: [(&str, &str); 9] = [
    ("90s", "2026-03-28T22:12:30Z"),
    ("{ after: 1h 30m }", "2026-03-28T23:41:00Z"),
    ("{ after: 1h, since: parent }", "2026-03-28T23:10:00Z"),
    ("{ after: 1d, since: workflow }", "2026-03-29T22:00:00Z"),
    ("{ at: '23:00' }", "2026-03-28T23:00:00Z"),
    ("{ at: '6:00', time_zone: Europe/Oslo }", "2026-03-29T04:00:00Z"),
    ("{ at: '04/01/2026 12:00:00' }", "2026-04-01T12:00:00Z"),
    ("{ at: '2026-04-01T12:00:00+02:00' }", "2026-04-01T10:00:00Z"),
    ("{ at: '2020-01-01' }", "2026-03-28T22:11:00Z"),
];

#[test]
fn timers_end_on_time_even_after_a_crash() {
    for (timer, end) in CASES {
        let job = job(&format!(
            "{{ w0: {{ tasks: {{ a: {{ timer: 10m }}, b: {{ after: a, worklet: w1 }} }} }},
                w1: {{ tasks: {{ a: {{ timer: 1m }}, b: {{ after: a, timer: {timer} }} }} }} }}"
        ));
        let graph = graph(&job);
        let given = Given::default();
        let mut now: Timestamp = "2026-03-28T22:00:00Z".parse().unwrap();
        let mut scheduler = Scheduler::start(&graph, &given, Vec::new(), now);
        while let Some(next) = scheduler.next_time() {
            scheduler =
                Scheduler::start(&graph, &given, scheduler.states().to_vec(), now + now.duration_until(next) / 2);
            now = next;
            scheduler.handle(Event::Tick, now);
        }
        assert_eq!((now.to_string().as_str(), &scheduler.states()[0].error), (end, &None), "{timer}");
        assert!(scheduler.is_done());
    }
}
