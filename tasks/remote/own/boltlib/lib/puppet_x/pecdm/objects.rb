# frozen_string_literal: true

module PuppetX
  module Pecdm
    # These objects come only from the plan.
    module Sent
      def from_asserted_args(*)
        raise ArgumentError, "a #{name.split('::').last} cannot be made in an apply block; make it in the plan"
      end
      alias from_asserted_hash from_asserted_args
    end

    # A target of the plan, which comes without its credentials.
    class Target
      extend Sent
      include Puppet::Pops::Types::PuppetObject

      def initialize(members)
        @members = members
      end

      %w[name uri target_alias config vars facts features transport transport_config].each do |member|
        define_method(member) { @members[member] }
      end
      %w[host port user].each { |setting| define_method(setting) { transport_config[setting] } }
      alias safe_name name
      alias to_s name
      alias protocol transport

      # This is what Puppet shows of it.
      def _pcore_init_hash
        { 'name' => name }
      end

      def password
        raise ArgumentError, "a target's password is not sent to an apply block"
      end

      def plugin_hooks
        {}
      end
      alias resources plugin_hooks

      def ==(other)
        other.is_a?(Target) && name == other.name
      end
      alias eql? ==

      def hash
        name.hash
      end
    end

    # What one call did on one target.
    class Result
      extend Sent
      include Puppet::Pops::Types::PuppetObject

      attr_reader :target, :action, :value

      def initialize(target, action, object, value)
        @target = target
        @action = action
        @object = object
        @value = value
      end

      def [](key)
        value[key]
      end

      { message: '_output', sensitive: '_sensitive', report: 'report' }.each { |member, key| define_method(member) { value[key] } }

      def ok
        !value.key?('_error')
      end

      def status
        ok ? 'success' : 'failure'
      end

      def error
        Pecdm.error(value['_error']) unless ok
      end

      def to_data
        { 'target' => target.name, 'action' => action, 'object' => @object, 'status' => status, 'value' => value }
      end

      def to_s
        to_data.to_json
      end
    end

    # What one call did on all of its targets.
    class ResultSet
      extend Sent
      include Puppet::Pops::Types::PuppetObject
      include Puppet::Pops::Types::Iterable
      include Puppet::Pops::Types::IteratorProducer

      attr_reader :results

      def initialize(results)
        @results = results
      end

      def iterator
        Puppet::Pops::Types::Iterable.on(results)
      end

      def each(&block)
        results.each(&block)
        self
      end

      def [](*place)
        results[*place]
      end

      def count
        results.size
      end

      def empty
        results.empty?
      end

      def first
        results.first
      end

      def find(name)
        results.find { |result| result.target.name == name }
      end

      def ok
        results.all?(&:ok)
      end

      def filter_set(&block)
        ResultSet.new(results.select { |result| block.call(result) })
      end

      def ok_set
        filter_set(&:ok)
      end

      def error_set
        filter_set { |result| !result.ok }
      end

      def targets
        results.map(&:target)
      end

      def names
        targets.map(&:name)
      end

      def to_data
        results.map(&:to_data)
      end

      def to_s
        to_data.to_json
      end
    end
  end
end
