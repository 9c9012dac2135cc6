# frozen_string_literal: true

require_relative '../../../puppet_x/pecdm'

# A Hiera backend without data. It fails a lookup whose files would depend on a variable that the code itself has set,
# since the files were picked before it ran.
Puppet::Functions.create_function(:'boltlib::check_hierarchy') do
  def check_hierarchy(_key, _options, context)
    given = closure_scope.compiler.node.parameters
    PuppetX::Pecdm.sent['unset'].each do |name|
      here = context.interpolate("%{#{name}}")
      next if here.empty? || here == given[name.delete_prefix('::')].to_s

      raise Puppet::DataBinding::LookupError,
            "Hiera's hierarchy uses $#{name}, which is set only once the apply block runs; set it in the plan or in the target's vars"
    end
    context.not_found
  end
end
