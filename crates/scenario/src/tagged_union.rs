//! Tables whose keys depend on a tag: a layer's `type`, a class's `pattern`, a controller's `by`.

use serde_json::{Map, Value as Json, json};

use crate::product::Product;
use rlsim_base::error::{Cause, Error, Result};
use rlsim_base::settings::{ConfigTable, Key, Node, Value};

/// One value of a tag.
#[derive(Debug)]
pub(crate) struct Variant {
    pub name: &'static str,
    /// Whether the word `all` includes it.
    pub in_all: bool,
    /// The product that it stands for, whose keys mean nothing to other variants.
    pub product: Option<&'static Product>,
    keys: Vec<Key>,
}

impl Variant {
    pub fn new(name: &'static str, groups: &[&[Key]]) -> Self {
        Self { name, in_all: false, product: None, keys: groups.concat() }
    }

    /// A product takes its parameters, and those keys of a `general` variant that it passes on.
    pub fn of_product(product: &'static Product, general: &Self) -> Self {
        let passed_on = general.keys.iter().filter(|key| product.passes_on(key.name()));
        let keys = product.parameters.keys.iter().chain(passed_on).copied().collect();
        Self { name: product.name, in_all: false, product: Some(product), keys }
    }

    fn takes(&self, key: &str) -> bool {
        self.keys.iter().any(|known| known.name() == key)
    }
}

/// All the values of a tag.
#[derive(Debug)]
pub(crate) struct TaggedUnion {
    pub tag: &'static str,
    pub variants: Vec<Variant>,
}

impl TaggedUnion {
    /// Whether the tag may name several variants, which is so only for layers.
    fn fans_out(&self) -> bool {
        self.variants.iter().any(|variant| variant.in_all)
    }

    /// The positions of the variants that `node` names, and whether it is a list or `all`.
    fn named(&self, node: &Node) -> Result<(Vec<usize>, bool)> {
        let mut is_list = self.fans_out() && matches!(node.value, Value::List(_));
        let mut positions = Vec::new();
        for item in if is_list { node.items() } else { std::slice::from_ref(node) } {
            let one =
                self.variants.iter().enumerate().map(|(at, variant)| (variant.name, Some(at)));
            let chosen =
                item.choose(self.tag, one.chain(self.fans_out().then_some(("all", None))))?;
            is_list |= chosen.is_none();
            for (at, variant) in self.variants.iter().enumerate() {
                if chosen.map_or(variant.in_all, |chosen| chosen == at) && !positions.contains(&at)
                {
                    positions.push(at);
                }
            }
        }
        if positions.is_empty() { Err(node.expected("a type")) } else { Ok((positions, is_list)) }
    }

    fn any_takes(&self, positions: &[usize], key: &str) -> bool {
        key == self.tag || positions.iter().any(|&at| self.variants[at].takes(key))
    }

    fn variants_taking(&self, key: &str) -> Vec<&'static str> {
        self.general().filter(|variant| variant.takes(key)).map(|variant| variant.name).collect()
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
    pub fn has_parameter(&self, key: &str) -> bool {
        self.variants.iter().filter_map(|variant| variant.product).any(|it| it.has_parameter(key))
    }

    /// Whether `table` names a product that has the parameter `key`.
    pub fn names_product_with(&self, table: &ConfigTable, key: &str) -> bool {
        let named = table.get(self.tag).and_then(|tag| self.named(tag).ok());
        let positions = named.into_iter().flat_map(|(positions, _)| positions);
        positions.filter_map(|at| self.variants[at].product).any(|it| it.has_parameter(key))
    }

    /// The tag, and the keys of every variant but the products.
    pub fn keys(&self) -> impl Iterator<Item = &'static str> + Clone {
        let keys = self.general().flat_map(|variant| &variant.keys).map(Key::name);
        [self.tag].into_iter().chain(keys)
    }

    /// Whether `key` is one of [`TaggedUnion::keys`].
    pub fn has_key(&self, key: &str) -> bool {
        self.keys().any(|known| known == key)
    }

    /// The positions of the variants that `table` names, and whether it fans out.
    /// Every key must be one that some of them take.
    pub fn check(&self, table: &ConfigTable) -> Result<(Vec<usize>, bool)> {
        let Some(tag) = table.get(self.tag) else {
            let parameters =
                table.entries.iter().map(|it| &*it.key).filter(|it| self.has_parameter(it));
            table.allow_only(self.keys().map(|key| -> &str { key }).chain(parameters))?;
            let names: Vec<_> = self.variants.iter().map(|variant| variant.name).collect();
            let error = table.span.error(format!("the key `{}` is missing", self.tag));
            return Err(error.help(format!("it may be: {}", names.join(", "))));
        };
        let (positions, fans_out) = self.named(tag)?;
        let variants = || positions.iter().map(|&at| &self.variants[at]);
        let Some(stray) =
            table.entries.iter().find(|entry| !self.any_takes(&positions, &entry.key))
        else {
            return Ok((positions, fans_out));
        };
        let (key, variants_taking) = (&stray.key, self.variants_taking(&stray.key));
        let known = variants().flat_map(|variant| &variant.keys).map(Key::name);
        let products = || variants().filter_map(|variant| variant.product);
        let error = if let Some(error) = products().find_map(|it| it.refuse_unmodelled(key)) {
            error
        } else if let Some(Product { name, .. }) = products().next() {
            Error::new(format!("{name} takes no `{key}`"))
                .suggest(key, known)
                .help(format!("`rlsim products {name}` explains its parameters"))
        } else if key == "rate" && self.any_takes(&positions, "limit") {
            Error::new("unknown key `rate`").help("a layer's rate is its `limit`, as in limit=10/s")
        } else if variants_taking.is_empty() {
            Error::new(format!("unknown key `{key}`"))
                .because(Cause::UnknownKey(key.clone()))
                .suggest(key, known)
        } else {
            let names: Vec<_> = variants().map(|variant| variant.name).collect();
            Error::new(format!("{} takes no `{key}`", names.join(" or ")))
                .help(format!("`{key}` is a key of: {}", variants_taking.join(", ")))
        };
        Err(error.at(&stray.span))
    }

    /// The name of the variant at `position`.
    pub fn name(&self, position: usize) -> &'static str {
        self.variants[position].name
    }

    /// `table` as it would be written for the variant at `position` alone.
    pub fn narrow(&self, table: &ConfigTable, position: usize) -> ConfigTable {
        let mut table = table.clone();
        table.entries.retain(|entry| self.any_takes(&[position], &entry.key));
        for entry in table.entries.iter_mut().filter(|entry| entry.key == self.tag) {
            entry.node.value = Value::Text(self.name(position).to_owned());
        }
        table
    }

    /// If `over` sets the tag, drops the keys of `base` that only other variants take.
    pub fn drop_foreign_keys(&self, base: &mut ConfigTable, over: &ConfigTable) {
        if let Some(Ok((positions, _))) = over.get(self.tag).map(|tag| self.named(tag)) {
            base.entries.retain(|entry| {
                self.any_takes(&positions, &entry.key)
                    || self.variants.iter().all(|variant| !variant.takes(&entry.key))
            });
        }
    }

    /// A table with the keys of every variant, which narrows to those of one once the tag names it.
    pub fn schema(&self) -> Json {
        let mut names: Vec<_> = self.variants.iter().map(|variant| variant.name).collect();
        names.extend(self.fans_out().then_some("all"));
        let one = json!({ "enum": names });
        let list = json!({ "anyOf": [one, { "type": "array", "items": one }] });
        let mut properties = Map::new();
        properties.insert(self.tag.into(), if self.fans_out() { list } else { one });
        let mut narrowings = Vec::new();
        for variant in &self.variants {
            for key in &variant.keys {
                let (known, meaning) = (properties.entry(key.name()), key.described());
                let meanings = &mut known.or_insert(json!({ "anyOf": [] }))["anyOf"];
                if let Some(meanings) = meanings.as_array_mut().filter(|it| !it.contains(&meaning))
                {
                    meanings.push(meaning);
                }
            }
            let keys: Vec<_> = variant.keys.iter().map(Key::name).chain([self.tag]).collect();
            // A product may use a general key's name for a value of another kind.
            let is_ambiguous =
                |key: &&Key| self.has_key(key.name()) && self.has_parameter(key.name());
            let own = variant.keys.iter().filter(is_ambiguous);
            let meanings = |name: &str| {
                Vec::from_iter(own.clone().filter(|key| key.name() == name).map(Key::described))
            };
            let own = own
                .clone()
                .map(|key| (key.name().to_owned(), json!({ "anyOf": meanings(key.name()) })));
            let own = Map::from_iter(own);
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

/// Declares the static [`TaggedUnion`] `$union`, and the type `$table` of a table that it checks
/// later, once overlays have settled the tag.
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
