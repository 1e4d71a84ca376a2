//! Reading the four lists to their last page.

use std::collections::{HashMap, HashSet};

use assay_core::{
    Digest, json,
    probe::{Auth, Reason},
    surface::{List, Listing},
};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{
    channel::Channel,
    http_status,
    rpc::{self, Call},
};
use crate::{fault::Fault, limits};

/// Fills `listing`. After a fault it holds what was read until then.
pub(super) async fn read_all(
    channel: &mut Channel<'_>,
    listing: &mut Listing,
    expects_tools: bool,
) -> Result<(), Fault> {
    let mut cost = Cost::default();
    for &list in List::ALL {
        let is_advertised = !matches!(listing.capabilities[list.capability()], Value::Null | Value::Bool(false));
        // Clients ask for tools whether or not they are advertised, so that is what agents see.
        if !is_advertised && list != List::Tools {
            continue;
        }
        let items = &mut listing.items[list as usize];
        let is_optional = !is_advertised && !expects_tools;
        let held = is_optional.then(|| channel.budget().hold_back());
        let outcome = read_list(channel, list, items, &mut cost).await;
        channel.budget().restore(held.unwrap_or_default());
        match outcome {
            Ok(()) if !is_advertised && !items.is_empty() => {
                channel.notes.push("It lists tools without advertising the tools capability.".to_owned());
            }
            Ok(()) => {}
            Err(Unread::Unknown(_)) if !is_advertised => {}
            Err(Unread::Unknown(_)) if list != List::Tools => {
                channel.notes.push(format!(
                    "It advertises {} but does not answer {}.",
                    list.capability(),
                    list.method()
                ));
            }
            Err(Unread::Failed(fault))
                if is_optional && items.is_empty() && fault.auth.is_none() && fault.leaves_alternatives() => {}
            Err(Unread::Unknown(fault) | Unread::Failed(fault)) => return Err(fault),
        }
    }
    Ok(())
}

enum Unread {
    /// The server does not have the method.
    Unknown(Fault),
    Failed(Fault),
}

impl From<Fault> for Unread {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault)
    }
}

/// What the whole listing has taken so far.
#[derive(Default)]
struct Cost {
    bytes: usize,
    values: usize,
}

async fn read_list(
    channel: &mut Channel<'_>,
    list: List,
    items: &mut Vec<Box<RawValue>>,
    cost: &mut Cost,
) -> Result<(), Unread> {
    let limits = channel.limits;
    let (mut cursor, mut cursors, mut seen) = (None::<Value>, HashSet::new(), HashSet::new());
    for _ in 0..limits.pages {
        // Many servers send an empty cursor to mean the end, and then refuse it or start again.
        let follows_empty = cursor.as_ref().is_some_and(|cursor| cursor == "");
        let result = match fetch_page(channel, list, cursor.as_ref()).await {
            Err(Unread::Failed(fault)) if follows_empty && is_refusal(&fault) => return Ok(()),
            Err(Unread::Unknown(fault)) if cursor.is_some() => return Err(fault.into()),
            result => result?,
        };
        cost.bytes += result.get().len();
        cost.values += rpc::count_values(result.get().as_bytes());
        if cost.bytes > limits.listing_bytes {
            return Err(limits::exceeded("the listing", limits::size(limits.listing_bytes), "max-listing-bytes").into());
        }
        rpc::check_values(cost.values, &limits)?;

        let (mut page, next) = read_page(list, &result)?;
        if cursor.is_some() {
            page.retain(|item| !seen.contains(&identity(item)));
        }
        if items.len() + page.len() > limits.items {
            return Err(limits::exceeded(&format!("the number of {list}"), limits.items, "max-items").into());
        }
        items.extend(page.iter().map(|item| (*item).to_owned()));
        if next.is_null() || (follows_empty && page.is_empty()) {
            return Ok(());
        }
        seen.extend(page.into_iter().map(identity));
        if next != "" && !cursors.insert(Digest::of(next.to_string())) {
            return Err(
                Fault::new(Reason::CursorLoop, format!("{} offers the same cursor again", list.method())).into()
            );
        }
        cursor = Some(next);
    }
    Err(limits::exceeded(&format!("the pages of {}", list.method()), limits.pages, "max-pages").into())
}

fn is_refusal(fault: &Fault) -> bool {
    fault.is(Reason::ListingFailed) || fault.status == Some(http::StatusCode::BAD_REQUEST)
}

async fn fetch_page(channel: &mut Channel<'_>, list: List, cursor: Option<&Value>) -> Result<Box<RawValue>, Unread> {
    match channel.call(Call::List { list, cursor }).await {
        Ok(Ok(result)) => Ok(result),
        Ok(Err(error)) => {
            let detail = format!("{} gave {error}", list.method());
            Err(if http_status::asks_for_credentials(&error.message) {
                Unread::Failed(Fault::sign_in(Auth::default(), detail))
            } else if error.is_unknown_method() {
                Unread::Unknown(Fault::new(Reason::ListingFailed, detail))
            } else {
                Unread::Failed(Fault::new(Reason::ListingFailed, detail))
            })
        }
        Err(fault) => Err(Fault { detail: format!("{}: {}", list.method(), fault.detail), ..fault }.into()),
    }
}

/// The items of one page, and the cursor to the next.
fn read_page(list: List, result: &RawValue) -> Result<(Vec<&RawValue>, Value), Unread> {
    let failed = |what: &str| Fault::new(Reason::ListingFailed, format!("the result of {} {what}", list.method()));
    let fields: HashMap<String, &RawValue> =
        serde_json::from_str(result.get()).map_err(|_| failed("is not an object"))?;
    let field = |key: &str| fields.get(key).and_then(|raw| json::parse(raw.get()).ok()).unwrap_or(Value::Null);
    if field("resultType").as_str().is_some_and(|kind| kind != "complete") {
        return Err(failed("is not marked complete").into());
    }
    let items = fields.get(list.as_str()).ok_or_else(|| Unread::Unknown(failed(&format!("has no `{list}`"))))?;
    // Go servers write an empty list as null.
    let items: Option<_> =
        serde_json::from_str(items.get()).map_err(|_| failed(&format!("has no array in `{list}`")))?;
    Ok((items.unwrap_or_default(), field("nextCursor")))
}

/// What makes an item the same as one on an earlier page.
fn identity(item: &RawValue) -> Digest {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Keys {
        uri: Option<String>,
        uri_template: Option<String>,
        name: Option<String>,
    }
    let key = json::parse::<Keys>(item.get()).ok().and_then(|keys| keys.uri.or(keys.uri_template).or(keys.name));
    Digest::of(key.as_deref().unwrap_or(item.get()))
}
