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
mod error;
mod filter;
mod interrupt;
pub mod live;
pub mod number;
mod options;
mod paged;
pub mod pattern;
mod profile;
mod range;
mod resolved;
mod stacks;
mod state;
pub mod table;
mod tally;
pub mod text;
mod timeline;
mod view;

pub use analysis::calls::{Call, Rival};
pub use analysis::counts::{CountedCaller, CountedFunction};
pub use analysis::culprits::Culprit;
pub use analysis::files::{FileSums, FileUse};
pub use analysis::findings::{Finding, HotCode};
pub use analysis::frames::FrameReport;
pub use analysis::spikes::{Spike, Spikes};
pub use analysis::tables::{Share, Tables};
pub use error::{RenderError, decode_error_text, warning_text};
pub use filter::Filter;
pub use options::{Format, Options};
pub use profile::Profile;
pub use profile::counts::Counts;
pub use profile::modules::ModuleInfo;
pub use range::{Bound, RangeFinder};
pub use resolved::function::{FunctionId, FunctionInfo, Kind};
pub use resolved::functions::Functions;
pub use resolved::labels::Labels;
pub use resolved::paths::Inlining;
pub use resolved::{Resolved, TaskTimes};
pub use state::{Row, State, States, Weights};
pub use timeline::frames::FrameTimes;
pub use view::counts::{call_figures, counted_frames};
pub use view::files::file_label;
pub use view::find::find_function;
pub use view::findings::finding_text;
pub use view::hitches::culprit_text;
pub use view::marks::zone_figures;
pub use view::no_match::check;
pub use view::{caveats, explain_missing_names, print, render};
