//! Turns what a coding agent did into structured task runs, explainable findings and Skills,
//! without changing its decisions.
//!
//! A host gives [`Event`]s to a [`Correlator`] and gets a [`TaskRun`] when the task settles.
//! [`Store`] keeps runs, [`History`] reads them back together with agents' past sessions, and
//! [`Insights`] sums them up.
//!
//! ```
//! use std::time::SystemTime;
//! use observe_core::serde_json::json;
//! use observe_core::{Config, Correlator, Event, Outcome};
//!
//! let mut correlator = Correlator::new("session-1", "/work/shop", Config::default());
//! let now = SystemTime::now();
//! correlator.record(now, Event::Prompt("Fix the rounding bug".into()));
//! correlator.record(now, Event::call("1", "edit", json!({ "path": "src/money.rs" })));
//! correlator.record(now, Event::result("1", Ok("edited")));
//!
//! let run = correlator.settle(now).expect("a task was under way");
//! assert_eq!(run.outcome, Outcome::Completed);
//! assert_eq!(run.findings[0].id, "unverified-mutation");
//! ```

mod analysis;
#[cfg(feature = "scan")]
mod changes;
mod correlator;
#[cfg(feature = "dashboard")]
mod dashboard;
mod event;
#[cfg(feature = "export")]
mod export;
mod findings;
mod history;
pub mod import;
mod insights;
mod leads;
pub mod report;
mod run;
mod skills;
mod store;

pub use analysis::may_write;
#[cfg(feature = "scan")]
pub use changes::ChangeTracker;
pub use correlator::{Config, Correlator};
#[cfg(feature = "dashboard")]
pub use dashboard::Dashboard;
pub use event::{EngineEvent, Event, StopReason};
#[cfg(feature = "export")]
pub use export::{ExportError, Exported, Exporter};
pub use findings::{Finding, Rule};
pub use history::{History, HistoryError, Skipped};
pub use host_core;
pub use insights::{Bottleneck, Insights, SkillEvidence, Totals};
pub use leads::Lead;
pub use run::{
    Activation, Agent, Check, CheckKind, Entry, EntryKind, Mutation, Outcome, RunId, SkillUse,
    Status, TaskRun, TaskType, Usage, Verdict,
};
pub use serde_json;
pub use skills::{Lesson, Skill, SkillError, Standing};
pub use store::Store;
pub use text_core::Redactor;
