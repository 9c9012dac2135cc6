# frozen_string_literal: true

# An inventory plugin includes this to fill in a target_mapping. Each string in one is a path, such as 'tags.0.name'.
module RubyPluginHelper
  # Lists the paths that a mapping reads, each once, and each as its parts.
  def required_data(template)
    paths = []
    postwalk_vals(template) { |part| paths.push(part) if part.is_a?(String) }
    paths.uniq.map { |path| path.split('.') }
  end

  # Copies a mapping, with each path replaced by what one record has there.
  def apply_mapping(template, lookup, accept_nil = false)
    postwalk_vals(template) do |part|
      next part if part.is_a?(Hash) || part.is_a?(Array)
      raise StandardError, "a target_mapping holds only paths, lists and maps, not #{part.class}" unless part.is_a?(String)

      found = part.split('.').reduce(lookup) { |within, name| within&.dig(name.match?(/\A-?\d+\z/) ? name.to_i : name) }
      raise StandardError, "the target_mapping reads '#{part}', which a record does not have" if found.nil? && !accept_nil

      found
    end
  end

  # Copies data through a block, from the inside out. With skip_top the block is not given the whole.
  def postwalk_vals(data, skip_top = false, &block)
    copy = case data
           when Hash then data.transform_values { |item| postwalk_vals(item, &block) }
           when Array then data.map { |item| postwalk_vals(item, &block) }
           else data
           end
    skip_top ? copy : block.call(copy)
  end
end
