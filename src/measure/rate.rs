//! A share that keeps its counts.

use std::fmt;

use serde::ser::{Serialize, SerializeStruct, Serializer};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rate {
    pub count: u64,
    pub of: u64,
}

impl Rate {
    /// From 0 to 1; `None` when there is nothing to count.
    pub fn share(self) -> Option<f64> {
        (self.of > 0).then(|| self.count as f64 / self.of as f64)
    }

    pub fn add(&mut self, is_counted: bool) {
        self.count += u64::from(is_counted);
        self.of += 1;
    }
}

impl FromIterator<bool> for Rate {
    fn from_iter<Trials: IntoIterator<Item = bool>>(trials: Trials) -> Self {
        let mut rate = Self::default();
        trials.into_iter().for_each(|is_counted| rate.add(is_counted));
        rate
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({}/{})", percent(self.share()), self.count, self.of)
    }
}

impl Serialize for Rate {
    fn serialize<Out: Serializer>(&self, serializer: Out) -> Result<Out::Ok, Out::Error> {
        let mut fields = serializer.serialize_struct("Rate", 3)?;
        fields.serialize_field("count", &self.count)?;
        fields.serialize_field("of", &self.of)?;
        fields.serialize_field("rate", &self.share())?;
        fields.end()
    }
}

pub fn percent(share: Option<f64>) -> String {
    share.map_or("-".into(), |share| format!("{:.0}%", share * 100.0))
}
