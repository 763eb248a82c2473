//! A true figure. It is a range where the truth allows more than one reading, as for a call that is
//! under way at the end of a run.

use std::fmt::{self, Display};
use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bounds {
    pub least: f64,
    pub most: f64,
}

impl Bounds {
    pub fn new(least: f64, most: f64) -> Self {
        Self { least, most }
    }

    pub fn exactly(value: f64) -> Self {
        Self::new(value, value)
    }

    /// The count of one thing that may belong to the figure, and perhaps surely does.
    pub fn one(is_possible: bool, is_sure: bool) -> Self {
        Self::new(f64::from(is_possible && is_sure), f64::from(is_possible))
    }

    /// The figure that has so many of `all` below it.
    pub fn ranked(all: &[Self], below: usize) -> Self {
        let ranked = |end: fn(&Self) -> f64| {
            let mut ends = Vec::from_iter(all.iter().map(end));
            *ends.select_nth_unstable_by(below, f64::total_cmp).1
        };
        Self::new(ranked(|it| it.least), ranked(|it| it.most))
    }

    pub fn widened(self, slack: f64) -> Self {
        Self::new(self.least - slack, self.most + slack)
    }

    pub fn width(self) -> f64 {
        self.most - self.least
    }

    /// How far a value lies outside. One that is no number is infinitely far.
    pub fn distance(self, value: f64) -> f64 {
        match value.is_nan() {
            true => f64::INFINITY,
            false => (self.least - value).max(value - self.most).max(0.0),
        }
    }
}

impl Add for Bounds {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.least + other.least, self.most + other.most)
    }
}

impl AddAssign for Bounds {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Bounds {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.least - other.most, self.most - other.least)
    }
}

/// Neither factor may be negative.
impl Mul for Bounds {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::new(self.least * other.least, self.most * other.most)
    }
}

impl Mul<f64> for Bounds {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        self * Self::exactly(factor)
    }
}

impl Sum for Bounds {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Add::add)
    }
}

impl Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [least, most] = [self.least, self.most].map(|it| (it * 1e6).round() / 1e6);
        match least == most {
            true => write!(f, "{least}"),
            false => write!(f, "{least} to {most}"),
        }
    }
}
