// While any load hook is registered, Node 22 gives an imported CommonJS file a `require` without `cache`.
module.exports = typeof require.cache;
