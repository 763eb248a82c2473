//! Sums a recording into a profile, and prints its views.
//!
//! A [`Profile`] adds up events as they come, and needs no names for that. [`Resolved`] applies the
//! filters and names to it; `analysis` derives tables, trees and findings from that, and [`render`]
//! prints those. All depend on nothing but the events and their order, so a live report and one
//! from a file are the same. [`live`] shows the same events one interval at a time.
//!
//! There is no floating point, and no recursion without a small bound.

#![no_std]

extern crate alloc;

mod analysis;
mod cancel;
mod error;
pub mod live;
mod model;
mod options;
pub mod pattern;
pub mod text;

pub use analysis::calls::{Call, Rival};
pub use analysis::counts::{CountedCaller, CountedFunction};
pub use analysis::culprits::Culprit;
pub use analysis::files::{FileSums, FileUse};
pub use analysis::find::find_function;
pub use analysis::findings::wording::finding_text;
pub use analysis::findings::{Finding, HotCode};
pub use analysis::frames::FrameReport;
pub use analysis::no_match::check;
pub use analysis::shares::{Share, Shares};
pub use analysis::spikes::{Spike, Spikes};
pub use analysis::tables::counts::{call_figures, counted_frames};
pub use analysis::tables::files::file_label;
pub use analysis::tables::hitches::culprit_text;
pub use analysis::tables::marks::zone_figures;
pub use analysis::tree::{CallTree, Label as TreeLabel};
pub use error::{RenderError, decode_error_text, warning_text};
pub use model::filter::Filter;
pub use model::profile::Profile;
pub use model::profile::counts::Counts;
pub use model::profile::modules::ModuleInfo;
pub use model::profile::span::{Choice, Span};
pub use model::profile::zones::{ZoneSum, ZoneSums};
pub use model::range::{Bound, RangeFinder};
pub use model::resolved::function::{FunctionId, FunctionInfo, Kind};
pub use model::resolved::functions::Functions;
pub use model::resolved::labels::Labels;
pub use model::resolved::paths::Inlining;
pub use model::resolved::{Resolved, TaskTimes};
pub use model::series::frames::FrameTimes;
pub use model::state::{StackWeight, State, States, Weights};
pub use options::{Format, Options};
pub use text::{caveats, explain_missing_names, number, print, render};
