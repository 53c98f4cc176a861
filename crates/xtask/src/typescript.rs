//! The npm package's decisions, reasons, advice and limits, written from the core's.

use regrant_core::{Advice, Bar, Decision, Outage, Reason, State, Status, Write, limits};

fn union(name: &str, codes: impl Iterator<Item = &'static str>) -> String {
    format!("export type {name} ={};\n", codes.map(|code| format!("\n  | \"{code}\"")).collect::<String>())
}

fn codes<T>(all: &'static [(&'static str, T)]) -> impl Iterator<Item = &'static str> {
    all.iter().map(|(code, _)| *code)
}

pub fn module() -> String {
    let blocks = Reason::all().filter(|reason| reason.decision() == Decision::Block);
    let advice = Reason::all().filter_map(|reason| Some(format!("  {reason}: \"{}\",\n", reason.advice()?)));
    let numbers = [
        ("MAX_READING", limits::MAX_READING as u64),
        ("MAX_REQUEST", limits::MAX_REQUEST as u64),
        ("MAX_REFERENCE", limits::MAX_REFERENCE as u64),
        ("MAX_CHAIN", limits::MAX_CHAIN as u64),
        ("MAX_PAGE", limits::MAX_PAGE.into()),
        ("MAX_DEPTH", regrant_json::MAX_DEPTH as u64),
        ("MAX_TTL_HOURS", limits::MAX_TTL_HOURS.into()),
        ("KEEP_EXPIRED_DAYS", limits::KEEP_EXPIRED_DAYS),
    ];
    let units = regrant_core::DURATION_UNITS
        .iter()
        .map(|(unit, milliseconds)| format!("  {unit}: {milliseconds},\n"));
    [
        "// Generated from crates/core by `cargo xtask wasm`. Do not edit.\n".to_owned(),
        union("Decision", codes(Decision::CODES)),
        union("Reason", Reason::all().map(Reason::code)),
        union("BlockReason", blocks.map(Reason::code)),
        union("Outage", codes(Outage::CODES)),
        union("Status", codes(Status::CODES)),
        union("State", codes(State::CODES)),
        union("RenewalBar", codes(Bar::CODES)),
        union("Write", codes(Write::CODES)),
        union("Advice", codes(Advice::CODES)),
        format!(
            "/** What to do about each refusal. */\nexport const ADVICE: Record<Exclude<Reason, \"{}\">, Advice> = {{\n{}}};\n",
            Reason::SourceUnchanged,
            advice.collect::<String>()
        ),
        format!(
            "/** The units of a duration, in milliseconds. */\nexport const DURATION_UNITS: Record<string, number> = {{\n{}}};\n",
            units.collect::<String>()
        ),
        numbers.map(|(name, value)| format!("export const {name} = {value};\n")).concat(),
    ]
    .join("\n")
}
