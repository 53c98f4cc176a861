//! Packets: lists of cases, each with the decision that is expected of it.

use regrant_json::{Kind, Value};

use crate::{Error, Instant, codes::coded, fields::instant};

coded!(
    /// Where a packet's clock came from.
    ClockOrigin {
        /// The packet states it.
        OperationTime = "operation_time",
        /// It is the latest time at which one of the packet's grants was issued.
        LatestIssue = "issued_at",
    }
);

/// A packet's cases: its `scenarios`, or the packet itself if it is a list.
pub fn cases(packet: Value<'_>) -> Value<'_> {
    packet.get("scenarios").unwrap_or(packet)
}

/// The clock for the cases that have no `now`. None if nothing in the packet gives a time.
pub fn clock(packet: Value<'_>) -> Result<Option<(Instant, ClockOrigin)>, Error> {
    if let Some(stated) = packet.get("operation_time").filter(|stated| stated.kind() != Kind::Null) {
        let time = instant(stated).map_err(|error| error.within("operation_time").near(stated))?;
        return Ok(Some((time, ClockOrigin::OperationTime)));
    }
    // A time that cannot be read is its own case's error.
    let issues =
        cases(packet).elements().filter_map(|case| instant(case.get("grant")?.get("issued_at")?).ok());
    Ok(issues.max().map(|latest| (latest, ClockOrigin::LatestIssue)))
}
