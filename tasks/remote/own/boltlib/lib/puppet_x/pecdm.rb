# frozen_string_literal: true

require 'json'
require_relative 'pecdm/objects'

module PuppetX
  # What pecdm has sent with an apply block. It comes on standard input, and so is in no file.
  module Pecdm
    def self.sent
      @sent ||= JSON.parse($stdin.binmode.read.force_encoding('UTF-8'), max_nesting: false)
    end

    # The targets that have been decoded, by name.
    def self.targets
      @targets ||= {}
    end

    def self.facts
      @facts ||= decode(sent['facts'])
    end

    def self.data_file(uri)
      file = sent['files'][Integer(uri.delete_prefix('sent:'))]
      file.merge('values' => decode(file['values']))
    end

    # The inverse of encode in pecdm. The scope is for types and other values that come as code.
    def self.decode(data, scope = nil)
      return data unless data.is_a?(Array)

      tag = data.first
      parts = data.drop(1).map { |part| decode(part, scope) }
      first = parts.first
      case tag
      when 'array' then parts
      when 'hash' then parts.each_slice(2).to_h
      when 'float' then { '+Inf' => Float::INFINITY, '-Inf' => -Float::INFINITY }.fetch(first, Float::NAN)
      when 'bytes' then first.unpack1('m').force_encoding('UTF-8')
      when 'sensitive' then Puppet::Pops::Types::PSensitiveType::Sensitive.new(first)
      when 'code' then Puppet::Pops::Parser::EvaluatingParser.new.evaluate_string(scope, first)
      when 'error' then error(first)
      when 'target' then Target.new(first).tap { |target| targets[target.name] = target }
      when 'result' then Result.new(*parts)
      when 'result_set' then ResultSet.new(parts)
      else raise ArgumentError, "pecdm sent a value with the unknown tag '#{tag}'"
      end
    end

    def self.error(data)
      Puppet::DataTypes::Error.from_asserted_hash(data)
    end

    def self.find_targets(spec)
      [spec].flatten.flat_map { |one| one.is_a?(String) ? one.split(/[\s,]+/).map { |name| find_target(name) } : one }.uniq
    end

    def self.find_target(name)
      targets[name] || targets.values.find { |target| target.target_alias.include?(name) } ||
        raise(ArgumentError, "the apply block was not sent a target called '#{name}'; call get_targets before the block")
    end
  end
end
