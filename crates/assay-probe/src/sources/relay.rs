//! Downloads on behalf of a package manager: many at once, streamed, and under the address guard.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use url::Url;

use super::Trouble;
use crate::net::{Budget, Chooser, Host, Net, Reply, Request, Visit};

/// A registry may take this long to fetch what it does not have yet.
const LEAST_PATIENCE: Duration = Duration::from_secs(60);

/// Package registries are built for bursts, so it does not keep to `--host-rate`.
#[derive(Clone)]
pub struct Relay {
    net: Net,
    /// Holding a host keeps its connections open.
    hosts: Arc<Mutex<HashMap<String, Arc<Host>>>>,
}

/// What a download asks for. Nothing else of the asker's request is passed on.
#[derive(Debug, Clone, Default)]
pub struct Wish {
    pub is_head: bool,
    pub accept: Option<HeaderValue>,
}

pub struct Relayed {
    reply: Reply,
    patience: Duration,
}

impl Relay {
    pub fn new(net: &Net) -> Result<Self, Trouble> {
        let mut config = net.config().clone();
        (config.host_rate, config.timeout) = (1e6, config.timeout.max(LEAST_PATIENCE));
        Ok(Self { net: Net::new(config).map_err(|error| Trouble::Failed(error.to_string()))?, hosts: Arc::default() })
    }

    pub async fn get(&self, url: &Url, chooser: Chooser, wish: &Wish) -> Result<Relayed, Trouble> {
        self.get_with(url, chooser, wish, HeaderMap::new()).await
    }

    pub(super) async fn get_with(
        &self,
        url: &Url,
        chooser: Chooser,
        wish: &Wish,
        credentials: HeaderMap,
    ) -> Result<Relayed, Trouble> {
        let name = url.host_str().unwrap_or_default();
        self.hosts.lock().expect("no panics under this lock").insert(name.to_owned(), self.net.host(name));
        let method = if wish.is_head { Method::HEAD } else { Method::GET };
        let request = Request::new(method, url.clone(), "*/*").header_if(header::ACCEPT, wish.accept.clone());
        let reply = Visit::new(&self.net, url, chooser, credentials).send(request.urgent()).await?;
        Ok(Relayed { reply, patience: self.net.config().timeout })
    }
}

impl Relayed {
    pub fn status(&self) -> StatusCode {
        self.reply.status()
    }

    pub fn headers(&self) -> &HeaderMap {
        self.reply.headers()
    }

    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Trouble> {
        Ok(self.reply.chunk(usize::MAX, &mut Budget::new(self.patience)).await?)
    }

    pub async fn body(&mut self, limit: usize) -> Result<Vec<u8>, Trouble> {
        Ok(self.reply.body(limit, &mut Budget::new(self.patience * 5)).await?)
    }
}
