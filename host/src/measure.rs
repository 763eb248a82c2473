//! What a weight stands for, in seconds or in events.

use hieronymus_report::text::safe;
use hieronymus_report::{Profile, Resolved, State, States};

/// The unit of the weights of one state. Waiting and ready weights are time in any run.
pub struct Measure {
    /// The hardware event, with control characters escaped; `None` for time.
    pub event: Option<String>,
    rate: u32,
}

impl Measure {
    pub fn new(profile: &Profile, state: State) -> Self {
        Self {
            event: profile
                .event()
                .filter(|_| state == State::Running)
                .map(safe),
            rate: profile.rate(),
        }
    }

    /// The unit of the weights that shares are of.
    pub fn counted(resolved: &Resolved) -> Self {
        Self {
            event: resolved.unit().map(safe),
            rate: resolved.profile.rate(),
        }
    }

    /// `seconds`, or the event's name.
    pub fn unit(&self) -> &str {
        self.event.as_deref().unwrap_or("seconds")
    }

    /// A weight in this unit.
    pub fn amount(&self, weight: u64) -> f64 {
        match self.event {
            Some(_) => weight as f64,
            None => weight as f64 / f64::from(self.rate),
        }
    }

    /// Such as `1.25 s` or `about 4000 cycles`: sampled events are an estimate.
    pub fn describe(&self, weight: u64) -> String {
        match &self.event {
            Some(event) => format!("about {weight} {event}"),
            None => format!("{:.2} s", self.amount(weight)),
        }
    }
}

/// What every share is a share of, such as `Waiting: 1.25 s`.
pub fn describe_total(resolved: &Resolved) -> String {
    let state = match resolved.counted() {
        States::Only(State::Running) => "Running",
        States::Only(State::Waiting) => "Waiting",
        States::Only(State::Ready) => "Ready",
        States::All => "Running, waiting and ready",
    };
    let total = Measure::counted(resolved).describe(resolved.total());
    format!("{state}: {total}")
}
