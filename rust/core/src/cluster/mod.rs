//! A study can spread over tasks that share nothing but the parcels which a scheduler carries.
//!
//! 1. Each sender orders its own rows, and deals them to ranges of scores (`deal`). It also tells
//!    each range its own totals, and how much of them lies above that range.
//! 2. A range adds those up, and so sweeps as it would on one machine (`sweep`). For groups or
//!    several models it sends each record's placement to the reducer of its id. A tie that is too
//!    large for one range to place is shared among several (`Edges`).
//! 3. A reducer has whole groups, or all the models' placements of its rows, and sums them (`reduce`).
//! 4. One task joins the ranges' folds and the reducers' sums (`outcomes`).

mod deal;
mod edges;
mod inbox;
mod message;
mod packed;

pub use edges::Edges;
pub use inbox::Inbox;
pub use message::Outbox;
