//! What one run has in one cell of a joined table.

use hieronymus_report::{Column, Compared, Row, Table};

use super::estimate::Estimate;

/// An estimate's error is so many standard deviations.
const DEVIATIONS: f64 = 1.96;

/// One run's figure in one column, over the rows that have one key.
#[derive(Clone, Copy)]
pub enum Figure {
    Sum(Estimate),
    Mean {
        count: f64,
        total: f64,
        least: f64,
        most: f64,
    },
}

impl Figure {
    /// In the column's unit, times `factor`. `None` if the row has no such figure.
    pub fn of(table: &Table, row: &Row, column: &Column, factor: f64) -> Option<Self> {
        let worth = |id| Some(factor / table.column(id)?.per as f64);
        let amount = |id| Some(table.value(row, id).number()? as f64 * worth(id)?);
        let value = amount(column.id)?;
        Some(match column.compared {
            Compared::Mean { count, least, most } => {
                let count = table.value(row, count).number().filter(|&it| it != 0)? as f64;
                let total = value * count;
                Self::Mean {
                    count,
                    total,
                    least: amount(least).unwrap_or(0.0),
                    most: amount(most).unwrap_or(total),
                }
            }
            _ => {
                let error = table.value(row, column.id).error() as f64 * worth(column.id)?;
                let variance = (error / DEVIATIONS).powi(2);
                Self::Sum(Estimate { value, variance })
            }
        })
    }

    /// The figure of two rows that have one key.
    pub fn and(mut self, other: Self) -> Self {
        match (&mut self, other) {
            (Self::Sum(sum), Self::Sum(other)) => *sum += other,
            (
                Self::Mean {
                    count,
                    total,
                    least,
                    most,
                },
                Self::Mean {
                    count: more,
                    total: further,
                    least: low,
                    most: high,
                },
            ) => {
                (*count, *total) = (*count + more, *total + further);
                (*least, *most) = (least.min(low), most.max(high));
            }
            _ => unreachable!("a column has one kind of figure"),
        }
        self
    }

    pub fn estimate(self) -> Estimate {
        match self {
            Self::Sum(sum) => sum,
            Self::Mean {
                count,
                total,
                least,
                most,
            } => Estimate::bounded(total / count, least..most, count),
        }
    }
}
