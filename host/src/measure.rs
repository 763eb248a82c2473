//! What a weight stands for: seconds, events, or what `--measure` chooses.

use hieronymus_report::text::safe;
use hieronymus_report::{Figure, RenderError, Resolved, State, States};

/// The unit of the weights that shares are of.
pub struct Measure {
    /// The hardware event with control characters escaped, `bytes` or `allocations`; `None` for time.
    pub event: Option<String>,
    is_exact: bool,
    rate: u32,
}

impl Measure {
    pub fn counted(resolved: &Resolved) -> Self {
        Self {
            event: resolved.unit().map(safe),
            is_exact: resolved.measure().is_some(),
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
            Some(unit) if self.is_exact => format!("{weight} {unit}"),
            Some(event) => format!("about {weight} {event}"),
            None => format!("{:.2} s", self.amount(weight)),
        }
    }
}

/// What shares are of, as a title.
pub fn title(resolved: &Resolved) -> &'static str {
    match (resolved.measure(), resolved.counted()) {
        (Some(Figure::Left), _) => "Left",
        (Some(Figure::Peak), _) => "Held at the peak",
        (Some(_), _) => "Allocated",
        (_, States::Only(State::Running)) => "Running",
        (_, States::Only(State::Waiting)) => "Waiting",
        (_, States::Only(State::Ready)) => "Ready",
        (_, States::All) => "Running, waiting and ready",
    }
}

/// What every share is a share of, such as `Waiting: 1.25 s`.
pub fn describe_total(resolved: &Resolved) -> String {
    let total = Measure::counted(resolved).describe(resolved.total());
    format!("{}: {total}", title(resolved))
}

/// Fails if `--measure` finds nothing, for an output that cannot be empty.
pub fn check_measured(resolved: &Resolved) -> Result<(), RenderError> {
    match resolved.measure().filter(|_| resolved.total() == 0) {
        Some(figure) => Err(RenderError::NoSamples(format!(
            "There is nothing to show: --measure {} finds 0 {}.",
            figure.id(),
            Measure::counted(resolved).unit()
        ))),
        None => Ok(()),
    }
}
