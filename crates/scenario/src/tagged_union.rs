//! Tables whose keys depend on a tag: a layer's `type`, a class's `pattern`, a controller's `by`.

use itertools::Itertools;
use serde_json::{Map, Value as Json, json};

use crate::product::Product;
use rlsim_base::error::{Cause, Error, Result};
use rlsim_base::settings::{ConfigTable, Key, Node, Value};

/// One value of a tag, such as the layer type `gcra`, with the keys that it takes.
#[derive(Debug)]
pub(crate) struct Variant {
    pub name: &'static str,
    /// Whether the word `all` includes it.
    pub in_all: bool,
    /// The product that the variant stands for, if any. A product's keys mean nothing to other
    /// variants.
    pub product: Option<&'static Product>,
    pub keys: Vec<Key>,
}

impl Variant {
    pub fn new(name: &'static str, groups: &[&[Key]]) -> Self {
        Self { name, in_all: false, product: None, keys: groups.concat() }
    }

    /// The variant for `product`. It takes the product's parameters, and those keys of the
    /// `general` variant that the product passes on to its layers.
    pub fn of_product(product: &'static Product, general: &Self) -> Self {
        let passed_on = general.keys.iter().filter(|key| product.passes_on(key.name()));
        let keys = product.parameters.iter().chain(passed_on).copied().collect();
        Self { name: product.name, in_all: false, product: Some(product), keys }
    }

    fn takes(&self, key: &str) -> bool {
        self.keys.iter().any(|known| known.name() == key)
    }
}

/// A tag and all its variants.
#[derive(Debug)]
pub(crate) struct TaggedUnion {
    pub tag: &'static str,
    pub variants: Vec<Variant>,
}

impl TaggedUnion {
    /// Whether the tag may name several variants, which makes a setup for each. Only layers allow
    /// that.
    fn fans_out(&self) -> bool {
        self.variants.iter().any(|variant| variant.in_all)
    }

    /// The variants that `node` names, and whether `node` is a list or `all`.
    fn named(&self, node: &Node) -> Result<(Vec<&Variant>, bool)> {
        let mut is_list = self.fans_out() && matches!(node.value, Value::List(_));
        let mut named = Vec::new();
        for item in if is_list { node.items() } else { std::slice::from_ref(node) } {
            let each = self.variants.iter().map(|variant| (variant.name, Some(variant)));
            let one =
                item.choose(self.tag, each.chain(self.fans_out().then_some(("all", None))))?;
            is_list |= one.is_none();
            named.extend(self.variants.iter().filter(|it| it.in_all && one.is_none()).chain(one));
        }
        let named = named.into_iter().unique_by(|variant| variant.name).collect_vec();
        if named.is_empty() { Err(node.expected("a type")) } else { Ok((named, is_list)) }
    }

    fn any_takes(&self, variants: &[&Variant], key: &str) -> bool {
        key == self.tag || variants.iter().any(|variant| variant.takes(key))
    }

    /// The variants that are not products.
    fn general(&self) -> impl Iterator<Item = &Variant> + Clone {
        self.variants.iter().filter(|variant| variant.product.is_none())
    }

    /// Whether there is a variant called `name`, and it does not take `key`.
    pub fn refuses(&self, name: &str, key: &str) -> bool {
        self.variants.iter().any(|variant| variant.name == name && !variant.takes(key))
    }

    /// Whether `key` is a parameter, modelled or not, of any product.
    fn has_parameter(&self, key: &str) -> bool {
        self.variants.iter().filter_map(|variant| variant.product).any(|it| it.has_parameter(key))
    }

    /// Whether `table` names a product that has the parameter `key`.
    pub fn names_product_with(&self, table: &ConfigTable, key: &str) -> bool {
        let named = table.get(self.tag).and_then(|tag| self.named(tag).ok());
        let variants = named.into_iter().flat_map(|(variants, _)| variants);
        variants.filter_map(|variant| variant.product).any(|it| it.has_parameter(key))
    }

    /// The tag, and the keys of every variant but the products.
    pub fn keys(&self) -> impl Iterator<Item = &'static str> + Clone {
        let keys = self.general().flat_map(|variant| &variant.keys).map(Key::name);
        [self.tag].into_iter().chain(keys)
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.keys().any(|known| known == key)
    }

    /// The variants that `table` names, and whether it fans out. It refuses a key that none of
    /// those variants takes.
    pub fn check(&self, table: &ConfigTable) -> Result<(Vec<&Variant>, bool)> {
        let Some(tag) = table.get(self.tag) else {
            let parameters =
                table.entries.iter().map(|it| &*it.key).filter(|it| self.has_parameter(it));
            table.allow_only(self.keys().map(|key| -> &str { key }).chain(parameters))?;
            let names = self.variants.iter().map(|variant| variant.name).join(", ");
            let error = table.span.error(format!("the key `{}` is missing", self.tag));
            return Err(error.help(format!("it may be: {names}")));
        };
        let (variants, fans_out) = self.named(tag)?;
        let Some(stray) = table.entries.iter().find(|it| !self.any_takes(&variants, &it.key))
        else {
            return Ok((variants, fans_out));
        };
        let key = &stray.key;
        let variants_taking =
            self.general().filter(|it| it.takes(key)).map(|it| it.name).join(", ");
        let known = variants.iter().flat_map(|variant| &variant.keys).map(Key::name);
        let products = || variants.iter().filter_map(|variant| variant.product);
        let error = if let Some(error) = products().find_map(|it| it.refuse_unmodelled(key)) {
            error
        } else if let Some(Product { name, .. }) = products().next() {
            Error::new(format!("{name} takes no `{key}`"))
                .suggest(key, known)
                .help(format!("`rlsim products {name}` explains its parameters"))
        } else if key == "rate" && self.any_takes(&variants, "limit") {
            Error::new("unknown key `rate`").help("a layer's rate is its `limit`, as in limit=10/s")
        } else if variants_taking.is_empty() {
            Error::new(format!("unknown key `{key}`"))
                .because(Cause::UnknownKey(key.clone()))
                .suggest(key, known)
        } else {
            Error::new(format!(
                "{} takes no `{key}`",
                variants.iter().map(|it| it.name).join(" or ")
            ))
            .help(format!("`{key}` is a key of: {variants_taking}"))
        };
        Err(error.at(&stray.span))
    }

    /// Adds the names of the other tables to `error`, if `table` lacks the tag. Such a table was
    /// probably meant to change one of them, and its `name` is misspelt.
    pub fn misspelt(&self, error: Error, table: &ConfigTable, name: &str, all: &[&str]) -> Error {
        if table.has(self.tag) || all.len() == 1 {
            return error;
        }
        let others = all.iter().filter(|other| **other != name).join(", ");
        error.help(format!("`{name}` is a new table; the others are: {others}"))
    }

    /// `table` as it would be written for `variant` alone.
    pub fn narrow(&self, table: &ConfigTable, variant: &Variant) -> ConfigTable {
        let mut table = table.clone();
        table.entries.retain(|entry| self.any_takes(&[variant], &entry.key));
        if let Some(tag) = table.get_mut(self.tag) {
            tag.value = Value::Text(variant.name.to_owned());
        }
        table
    }

    /// If `over` sets the tag, drops the keys of `base` that only other variants take.
    pub fn drop_foreign_keys(&self, base: &mut ConfigTable, over: &ConfigTable) {
        if let Some(Ok((variants, _))) = over.get(self.tag).map(|tag| self.named(tag)) {
            base.entries.retain(|entry| {
                self.any_takes(&variants, &entry.key)
                    || self.variants.iter().all(|variant| !variant.takes(&entry.key))
            });
        }
    }

    /// The schema of such a table. It allows the keys of every variant until the tag names one.
    pub fn schema(&self) -> Json {
        let mut names: Vec<_> = self.variants.iter().map(|variant| variant.name).collect();
        names.extend(self.fans_out().then_some("all"));
        let one = json!({ "enum": names });
        let list = json!({ "anyOf": [one, { "type": "array", "items": one }] });
        let mut properties = Map::new();
        properties.insert(self.tag.into(), if self.fans_out() { list } else { one });
        let mut narrowings = Vec::new();
        for variant in &self.variants {
            variant.keys.iter().for_each(|key| add_meaning(&mut properties, key));
            let keys: Vec<_> = variant.keys.iter().map(Key::name).chain([self.tag]).collect();
            // A product may use a general key's name for a value of another kind.
            let is_ambiguous =
                |key: &&Key| self.has_key(key.name()) && self.has_parameter(key.name());
            let mut own = Map::new();
            variant.keys.iter().filter(is_ambiguous).for_each(|key| add_meaning(&mut own, key));
            narrowings.push(json!({
                "if": { "required": [self.tag], "properties": { self.tag: { "const": variant.name } } },
                "then": { "propertyNames": { "enum": keys }, "properties": own },
            }));
        }
        json!({
            "type": "object",
            "properties": properties,
            "additionalProperties": false,
            "allOf": narrowings,
        })
    }
}

/// Adds the schema of `key` to the alternatives that `properties` has for its name.
fn add_meaning(properties: &mut Map<String, Json>, key: &Key) {
    let meanings = &mut properties.entry(key.name()).or_insert(json!({ "anyOf": [] }))["anyOf"];
    let meaning = key.described();
    if let Some(meanings) = meanings.as_array_mut().filter(|it| !it.contains(&meaning)) {
        meanings.push(meaning);
    }
}

/// Declares the static [`TaggedUnion`] `$union`, and the type `$table` for its tables. Such a table
/// is checked only after all overlays, since an overlay may change the tag.
macro_rules! tagged_union {
    ($union:ident, $table:ident, $tag:literal, $variants:expr) => {
        pub(crate) static $union: std::sync::LazyLock<TaggedUnion> =
            std::sync::LazyLock::new(|| TaggedUnion { tag: $tag, variants: $variants });

        #[derive(Clone, Debug)]
        pub(crate) struct $table(pub ConfigTable);

        impl rlsim_base::settings::Setting for $table {
            fn read(node: &rlsim_base::settings::Node) -> Result<Self> {
                node.table().cloned().map(Self)
            }

            fn schema() -> serde_json::Value {
                $union.schema()
            }
        }
    };
}
